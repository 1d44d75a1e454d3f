<?php

// hubspec sdk -- php sdk8.php PATH_TO_BAILINGHUB

declare(strict_types=1);

namespace Hubspec;

use Bailing\Connect\SpecBuilder;
use stdClass;

require __DIR__ . '/adapter.php';

// This SDK reads tools only from the attributes of a class, so write that class as its users do.
serve('BailingHub PHP SDK', $argv[1] . '/sdk/php/src', function (stdClass $args): string {
    $methods = '';
    foreach ($args->tools as $index => $tool) {
        $methods .= attribute('AiTool', [
            'name' => $tool->name,
            'method' => $tool->method,
            'path' => $tool->path,
            'description' => $tool->summary,
            'scope' => $tool->scope,
            'risk' => $tool->risk ?? null,
            'requiresSubject' => $tool->subject_required ?? null,
            'confirm' => $tool->approval_required ?? null,
            'confirmWhen' => json_decode(json_encode($tool->approval_when ?? null, JSON_THROW_ON_ERROR), true),
            'readonly' => $tool->readonly ?? null,
            'idempotent' => $tool->idempotent ?? null,
            'timeoutMs' => $tool->timeout_ms ?? null,
            'rateLimit' => formatRateLimit($tool),
            'sensitive' => $tool->audit_sensitive ?? null,
        ]);
        foreach ($tool->params as $param) {
            $methods .= attribute('AiParam', (array) $param);
        }
        $methods .= "public function tool$index() {}\n";
    }
    $class = 'Tools' . bin2hex(random_bytes(8));
    eval("class $class { $methods }");
    return (new SpecBuilder($args->title, $args->version))->addClass($class)->buildJson();
});

/** @param array<string, mixed> $arguments those that are null are left to the SDK's defaults */
function attribute(string $class, array $arguments): string
{
    $named = [];
    foreach (array_filter($arguments, fn ($value) => $value !== null) as $name => $value) {
        $named[] = "$name: " . var_export($value, true);
    }
    return "#[\\Bailing\\Connect\\Attributes\\$class(" . implode(', ', $named) . ")]\n";
}
