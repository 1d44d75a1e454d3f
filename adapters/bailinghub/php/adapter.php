<?php

// What the two PHP SDKs have in common, which is all but the catalog builder. Runs on PHP 7.4 and 8.

declare(strict_types=1);

namespace Hubspec;

use Bailing\Connect\{HubClient, SpecServer, Ticket, Verify};
use InvalidArgumentException;
use RuntimeException;
use stdClass;
use Throwable;

const REFUSED = 1;
const UNSUPPORTED = 2;

/** A reply other than a result. Its code is one of the constants above. */
final class Declined extends \Exception
{
}

/** @param callable(stdClass): string $buildSpec gives the catalog's JSON text */
function serve(string $name, string $sources, callable $buildSpec): void
{
    ini_set('display_errors', 'stderr');
    spl_autoload_register(function (string $class) use ($sources): void {
        require $sources . strtr(substr($class, strlen('Bailing\Connect')), '\\', '/') . '.php';
    });
    $ops = ops($buildSpec);
    $hello = ['name' => $name, 'version' => 'on PHP ' . PHP_VERSION, 'ops' => array_keys($ops)];
    $hello['spec_fields'] = ['idempotent', 'timeout_ms', 'rate_limit', 'audit_sensitive'];
    $ops['hello'] = fn () => $hello;
    while (($line = fgets(STDIN)) !== false) {
        $request = json_decode($line, false, 512, JSON_THROW_ON_ERROR);
        try {
            $reply = ['result' => $ops[$request->op]($request->args)];
        } catch (Declined $error) {
            $kind = $error->getCode() === REFUSED ? 'refused' : 'unsupported';
            $reply = ['error' => ['kind' => $kind, 'message' => $error->getMessage()]];
        } catch (Throwable $error) {
            exitIfMissing($error);
            $reply = ['error' => ['kind' => 'crashed', 'message' => (string) $error]];
        }
        echo json_encode(['id' => $request->id] + $reply, JSON_THROW_ON_ERROR | JSON_INVALID_UTF8_SUBSTITUTE), "\n";
    }
}

/** A class or method that this adapter cannot find is no defect of the SDK, so it ends the run. */
function exitIfMissing(Throwable $error): void
{
    $isOurCall = dirname($error->getFile()) === __DIR__;
    $isMissing = preg_match('/^(Call to undefined method|Class .* not found|Failed opening)/', $error->getMessage());
    if ($error instanceof \Error && $isOurCall && $isMissing) {
        fwrite(STDERR, $error->getMessage() . ". The adapter is for BailingHub 0.13.0.\n");
        exit(2);
    }
}

/** @return array<string, callable(stdClass): array<string, mixed>> */
function ops(callable $buildSpec): array
{
    return [
        'call.verify' => fn (stdClass $args) => ['valid' => verifyCall($args)],
        'authz.respond' => fn (stdClass $args) => respondToProbe($args),
        'ticket.sign' => fn (stdClass $args) => refusing(InvalidArgumentException::class, fn () => [
            'ticket' => Ticket::sign($args->token, $args->uid, ...lifetime($args)),
        ]),
        'spec.build' => fn (stdClass $args) => refusing(InvalidArgumentException::class, fn () => [
            'spec' => json_decode($buildSpec($args)),
        ]),
        'client.run' => fn (stdClass $args) => request($args, fn (HubClient $hub) => $hub->run(
            $args->request_id,
            $args->route,
            $args->input,
            (array) ($args->metadata ?? []),
            $args->callback_url ?? null
        )),
        'client.job' => fn (stdClass $args) => request($args, fn (HubClient $hub) => $hub->getJob($args->job_id)),
        'client.send' => fn (stdClass $args) => request(
            $args,
            fn (HubClient $hub) => $hub->send($args->request_id, $args->channel, $args->to, $args->text)
        ),
    ];
}

/** Returns the `rate_limit` of a tool in the SDK's notation, such as `30/min`. */
function formatRateLimit(stdClass $tool): ?string
{
    $units = ['1s' => 's', '1m' => 'min', '1h' => 'hour', '1d' => 'day'];
    return isset($tool->rate_limit) ? "{$tool->rate_limit->count}/{$units[$tool->rate_limit->window]}" : null;
}

/** Absent headers are empty strings, as in the SDK's own Verify::currentRequest. */
function verifyCall(stdClass $args): bool
{
    return Verify::toolCall(
        $args->secret,
        $args->method,
        $args->path,
        $args->body,
        $args->timestamp ?? '',
        $args->signature ?? '',
        300,
        $args->subject,
        $args->job_id
    );
}

/** @return list<int> the arguments after `uid`: none, so that the SDK's default applies, or an expiry */
function lifetime(stdClass $args): array
{
    return isset($args->expires_at) ? [0, $args->expires_at] : [];
}

/** @return array<string, mixed> */
function respondToProbe(stdClass $args): array
{
    $seen = null;
    $authorize = function (string $subject) use ($args, &$seen): bool {
        $seen = $subject;
        if ($args->authorize === 'throw') {
            throw new RuntimeException('the permission store is down');
        }
        return $args->authorize === 'allow';
    };
    [$status, $body] = SpecServer::authzProbe($args->secret, $authorize, $args->method, $args->path, $args->body, [
        'X-Bailing-Timestamp' => $args->timestamp,
        'X-Bailing-Signature' => $args->signature,
        'X-Bailing-On-Behalf-Of' => $args->subject,
        'X-Bailing-Job-Id' => $args->job_id,
    ]);
    return ['status' => $status, 'authorized' => json_decode($body)->authorized, 'seen_subject' => $seen];
}

/** @return array<string, mixed> */
function request(stdClass $args, callable $send): array
{
    $hub = new HubClient($args->base_url, $args->token);
    return refusing(RuntimeException::class, fn () => ['response' => $send($hub)]);
}

/**
 * @param class-string $deliberate the exception by which the SDK says no
 * @return array<string, mixed>
 */
function refusing(string $deliberate, callable $action): array
{
    try {
        return $action();
    } catch (Throwable $error) {
        throw $error instanceof $deliberate ? new Declined($error->getMessage(), REFUSED) : $error;
    }
}
