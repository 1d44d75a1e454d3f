<?php

// A shop in plain PHP, with two tenants: two reads, two writes and the authorization probe.
// It reports application errors in a 200, as {"code": 404, "msg": "...", "data": null}.
//
// sqlite3 shop.sqlite3 <schema.sql
// HUB_SECRET=... php -S 127.0.0.1:8080 index.php

declare(strict_types=1);

const WINDOW_SECONDS = 300;

function sendEnvelope(int $code, string $message, ?array $data = null): never
{
    header('Content-Type: application/json');
    exit(json_encode(['code' => $code, 'msg' => $message, 'data' => $data, 'time' => time()]));
}

function getHubHeader(string $name): string
{
    return $_SERVER["HTTP_X_BAILING_$name"] ?? '';
}

function isSigned(string $body): bool
{
    $timestamp = getHubHeader('TIMESTAMP');
    if (!ctype_digit($timestamp) || abs(time() - (int) $timestamp) >= WINDOW_SECONDS) {
        return false;
    }
    $message = implode('.', [
        $timestamp,
        $_SERVER['REQUEST_METHOD'],
        $_SERVER['REQUEST_URI'],
        hash('sha256', $body),
        getHubHeader('ON_BEHALF_OF'),
        getHubHeader('JOB_ID'),
    ]);
    $secret = getenv('HUB_SECRET') ?: throw new RuntimeException('HUB_SECRET is not set');
    return hash_equals('sha256=' . hash_hmac('sha256', $message, $secret), getHubHeader('SIGNATURE'));
}

function runQuery(string $sql, array $parameters = []): array
{
    static $database = new PDO('sqlite:' . __DIR__ . '/shop.sqlite3');
    $statement = $database->prepare($sql);
    $statement->execute($parameters);
    return $statement->fetchAll(PDO::FETCH_ASSOC);
}

function findMember(): ?array
{
    return runQuery('SELECT * FROM members WHERE subject = ?', [getHubHeader('ON_BEHALF_OF')])[0] ?? null;
}

/** A manager has access to all orders of the tenant, and any other member to their own. */
function canAccess(array $member, array $order): bool
{
    return $order['tenant'] === $member['tenant']
        && ($member['is_manager'] || $order['customer'] === $member['subject']);
}

function getOrder(array $member, array $input): array
{
    $number = is_string($input['order_no'] ?? null) ? $input['order_no'] : sendEnvelope(422, '参数错误');
    $order = runQuery('SELECT * FROM orders WHERE order_no = ?', [$number])[0] ?? sendEnvelope(404, '订单不存在');
    return canAccess($member, $order) ? $order : sendEnvelope(403, '无权访问');
}

function listOrders(array $member): array
{
    $orders = runQuery(
        'SELECT * FROM orders WHERE tenant = :tenant AND (:is_manager OR customer = :subject)',
        $member,
    );
    return ['total' => count($orders), 'list' => $orders];
}

function updateAddress(array $member, array $input): null
{
    $address = is_string($input['address'] ?? null) ? $input['address'] : sendEnvelope(422, '参数错误');
    $number = getOrder($member, $input)['order_no'];
    runQuery('UPDATE orders SET address = ? WHERE order_no = ?', [$address, $number]);
    return null;
}

function createRefund(array $member, array $input): array
{
    $amount = $input['amount_cents'] ?? null;
    $key = getHubHeader('IDEMPOTENCY_KEY') ?: bin2hex(random_bytes(16));
    // The write lock serializes concurrent calls with one key. An early exit rolls back.
    runQuery('BEGIN IMMEDIATE');
    $order = getOrder($member, $input);
    $number = $order['order_no'];
    $refund = runQuery('SELECT id FROM refunds WHERE order_no = ? AND idempotency_key = ?', [$number, $key]);
    if (!$refund) {
        if (!is_int($amount) || $amount < 1 || $amount > $order['total_cents'] - $order['refunded_cents']) {
            sendEnvelope(422, '退款金额无效');
        }
        $refund = runQuery('INSERT INTO refunds VALUES (NULL, ?, ?, ?) RETURNING id', [$number, $amount, $key]);
        runQuery('UPDATE orders SET refunded_cents = refunded_cents + ? WHERE order_no = ?', [$amount, $number]);
    }
    runQuery('COMMIT');
    return ['refund_id' => $refund[0]['id']];
}

set_exception_handler(function (Throwable $error): void {
    error_log((string) $error);
    sendEnvelope(500, '系统繁忙');
});

$body = file_get_contents('php://input');
$route = $_SERVER['REQUEST_METHOD'] . ' ' . explode('?', $_SERVER['REQUEST_URI'])[0];
header('Cache-Control: private, no-store');

// The hub reads only the status of a signature error, so this one must not be a 200.
if (!isSigned($body)) {
    http_response_code(401);
    sendEnvelope(401, '签名无效');
}
if ($route === 'GET /.well-known/bailing/tools.json') {
    header('Content-Type: application/yaml');
    exit(file_get_contents(__DIR__ . '/catalog.yaml'));
}
if ($route === 'POST /bailing/authz-probe') {
    header('Content-Type: application/json');
    exit(json_encode(['authorized' => findMember() !== null]));
}

$member = findMember() ?? sendEnvelope(401, '用户不存在');
$input = (array) json_decode($body, true);
sendEnvelope(0, '成功', match ($route) {
    'GET /api/order/list' => listOrders($member),
    'GET /api/order/detail' => getOrder($member, $_GET),
    'POST /api/order/address' => updateAddress($member, $input),
    'POST /api/order/refund' => createRefund($member, $input),
    default => sendEnvelope(404, '接口不存在'),
});
