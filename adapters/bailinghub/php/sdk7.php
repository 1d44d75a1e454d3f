<?php

// hubspec sdk -- php sdk7.php PATH_TO_BAILINGHUB

declare(strict_types=1);

namespace Hubspec;

use Bailing\Connect\{ToolDef, ToolSpec};
use stdClass;

require __DIR__ . '/adapter.php';

serve('BailingHub PHP 7 SDK', $argv[1] . '/sdk/php7/src', function (stdClass $args): string {
    $spec = ToolSpec::create($args->title, $args->version);
    foreach ($args->tools as $tool) {
        $configure = fn (ToolDef $definition) => configure($definition, $tool);
        $spec->tool($tool->name, $tool->method, $tool->path, $tool->scope, $tool->summary, $configure);
    }
    return $spec->buildJson();
});

function configure(ToolDef $definition, stdClass $tool): void
{
    $setters = [
        'risk' => 'risk',
        'subject_required' => 'requiresSubject',
        'approval_when' => 'confirmWhen',
        'readonly' => 'readonly',
        'idempotent' => 'idempotent',
        'timeout_ms' => 'timeoutMs',
        'audit_sensitive' => 'sensitive',
    ];
    foreach ($setters as $field => $setter) {
        if (isset($tool->$field)) {
            $definition->$setter($tool->$field);
        }
    }
    if (isset($tool->rate_limit)) {
        $definition->rateLimit(formatRateLimit($tool));
    }
    if ($tool->approval_required ?? false) {
        $definition->confirm();
    }
    foreach ($tool->params as $param) {
        if (!method_exists($definition, $param->in)) {
            throw new Declined("the builder has no {$param->in} parameters", UNSUPPORTED);
        }
        $definition->{$param->in}($param->name, $param->type, $param->required);
    }
}
