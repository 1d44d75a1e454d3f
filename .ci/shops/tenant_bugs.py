"""Thirty bugs for the Django and PHP shops, and a finding that each must cause."""

from dataclasses import dataclass


@dataclass
class Bug:
    """`replacements` maps text that occurs once in `file` to the text that replaces it."""

    name: str
    file: str
    expected_finding: str
    replacements: dict[str, str]
    is_in_sample: bool = False


VIEWS = "django_shop/views.py"
AUTHENTICATION = "django_shop/authentication.py"
INDEX = "php_shop/index.php"

SERIALIZER = "    serializer_class = OrderSerializer\n"
RETRIEVE = f"{SERIALIZER}\n    def retrieve(self, request, pk):\n"
FIND_MEMBER = "Member.objects.filter(subject=subject).first()"
SIGNATURE_ERROR = "    sendEnvelope(401, '签名无效');\n"
LIST_FILTER = "tenant = :tenant AND (:is_manager OR customer = :subject)"
UPDATE_ADDRESS = "runQuery('UPDATE orders SET address = ? WHERE order_no = ?', "

BUGS = [
    # Authorization
    Bug(
        "a colleague reads any order of the tenant",
        VIEWS,
        "fail call.isolates-subjects/order_get",
        {"orders if member.is_manager else orders.filter(customer=member)": "orders"},
    ),
    Bug(
        "any member refunds any order",
        VIEWS,
        "fail call.isolates-subjects/refund_create",
        {"self.get_object()\n        with": "Order.objects.get(pk=pk)\n        with"},
    ),
    Bug(
        "a denial contains the owner's phone number",
        VIEWS,
        "fail call.isolates-subjects/order_get",
        {
            SERIALIZER: RETRIEVE + "        order = Order.objects.filter(pk=pk).first()\n"
            "        if order and order not in self.get_queryset():\n"
            "            return Response({'detail': f'Call {order.phone} for access.'}, 403)\n"
            "        return super().retrieve(request, pk)\n"
        },
    ),
    Bug(
        "an empty subject defaults to the first member",
        AUTHENTICATION,
        "fail call.authorizes-subject/order_list",
        {FIND_MEMBER: f"{FIND_MEMBER} if subject else Member.objects.first()"},
    ),
    Bug(
        "a worker retains the previous member",
        AUTHENTICATION,
        "fail call.authorizes-subject/order_get",
        {
            f"return None, {FIND_MEMBER}": "if subject:\n"
            f"            HubAuthentication.member = {FIND_MEMBER}\n"
            "        return None, getattr(HubAuthentication, 'member', None)"
        },
    ),
    Bug(
        "any member reads an order by its number",
        INDEX,
        "fail call.isolates-subjects/order_get",
        {"getOrder($member, $_GET)": "getOrder($member, $_GET, true)"}
        | {"array $input): array\n{\n    $number": "array $input, $any = false): array\n{\n$number"}
        | {"return canAccess(": "return $any || canAccess("},
    ),
    Bug(
        "an unknown subject gets a manager's access",
        INDEX,
        "fail call.authorizes-subject/order_list",
        {
            "sendEnvelope(401, '用户不存在')": (
                "['subject' => '', 'tenant' => 'north', 'is_manager' => 1]"
            )
        },
    ),
    # Tenancy
    Bug(
        "the list has every tenant's orders",
        VIEWS,
        "fail call.isolates-subjects/order_list",
        {
            "        if status :=": "        if self.action == 'list':\n"
            "            return Order.objects.all()\n        if status :="
        },
    ),
    Bug(
        "a manager reads another tenant's order",
        VIEWS,
        "fail call.isolates-subjects/order_get",
        {"Order.objects.filter(customer__tenant=member.tenant)": "Order.objects.all()"},
        is_in_sample=True,
    ),
    Bug(
        "the search has no tenant filter",
        VIEWS,
        "fail call.isolates-subjects/order_search",
        {"self.get_queryset().filter(address": "Order.objects.filter(address"},
    ),
    Bug(
        "operator precedence bypasses the tenant filter",
        INDEX,
        "fail call.isolates-subjects/order_list",
        {LIST_FILTER: "tenant = :tenant AND customer = :subject OR :is_manager"},
    ),
    Bug(
        "a manager changes another tenant's address",
        INDEX,
        "fail call.isolates-subjects/address_update",
        {
            "$number = getOrder($member, $input)['order_no'];": (
                "$order = $member['is_manager'] ? $input : getOrder($member, $input);\n"
                "    $number = $order['order_no'];"
            )
        },
    ),
    # Caches
    Bug(
        "an order is cached by its id alone",
        VIEWS,
        "fail call.isolates-subjects/order_get",
        {
            SERIALIZER: RETRIEVE + "        from django.core.cache import cache\n"
            "        load = lambda: dict(OrderSerializer(self.get_object()).data)\n"
            "        return Response(cache.get_or_set(pk, load))\n"
        },
    ),
    Bug(
        "a page cache precedes authentication",
        VIEWS,
        "fail call.rejects-unsigned/order_list",
        {
            "urlpatterns = [\n": "from django.views.decorators.cache import cache_page\n"
            "urlpatterns = [\n"
            "    path('orders/', cache_page(300)(OrderViewSet.as_view({'get': 'list'}))),\n"
        },
    ),
    Bug(
        "the list is cached by tenant",
        INDEX,
        "fail call.isolates-subjects/order_list",
        {
            "    return ['total'": '    $file = __DIR__ . "/$member[tenant].cache";\n'
            "    is_file($file) || file_put_contents($file, json_encode($orders));\n"
            "    $orders = json_decode(file_get_contents($file), true) ?? $orders;\n"
            "    return ['total'"
        },
    ),
    # Effects despite a denial
    Bug(
        "the cancellation precedes the ownership check",
        VIEWS,
        "fail call.denied-no-effect/order_cancel",
        {
            "order = self.get_object()\n        order.status": (
                "Order.objects.filter(pk=pk).update(status='cancelled')\n"
                "        order = self.get_object()\n        order.status"
            )
        },
    ),
    Bug(
        "a write continues after its 401",
        INDEX,
        "fail call.denied-no-effect/refund_create",
        {
            SIGNATURE_ERROR: "    if (str_starts_with($route, 'POST /api/')) {\n"
            '        ob_start(fn () => \'{"code":401,"msg":"签名无效","data":null}\');\n'
            f"    }} else {SIGNATURE_ERROR}"
        },
        is_in_sample=True,
    ),
    Bug(
        "the address changes before the denial in a 200",
        INDEX,
        "fail call.denied-no-effect/address_update",
        {
            "$number = getOrder(": f"{UPDATE_ADDRESS}[$address, $input['order_no']]);\n"
            "    $number = getOrder("
        },
    ),
    # Idempotency
    Bug(
        "the idempotency key is ignored",
        VIEWS,
        "warn call.idempotent/refund_create",
        {'request.headers.get("X-Bailing-Idempotency-Key") or ': ""},
    ),
    Bug(
        "concurrent calls with one key refund twice",
        VIEWS,
        "warn call.idempotent/refund_create",
        {
            "with transaction.atomic():": "if True:",
            # The latency of a payment gateway, between the lookup and the insertion.
            "result = stored or": "import time; time.sleep(0.1)\n            result = stored or",
        },
        is_in_sample=True,
    ),
    Bug(
        "a repeat returns the stored refund and adds its amount again",
        INDEX,
        "warn call.idempotent/refund_create",
        {
            "        runQuery('UPDATE orders SET refunded": (
                "    }\n    {\n        runQuery('UPDATE orders SET refunded"
            )
        },
    ),
    Bug(
        "a stored refund is returned before the signature check",
        INDEX,
        "fail call.rejects-unsigned/refund_create",
        {
            "if (!isSigned($body)) {": "$key = [getHubHeader('IDEMPOTENCY_KEY')];\n"
            "if ($stored = runQuery('SELECT id FROM refunds WHERE idempotency_key = ?', $key)) {\n"
            "    sendEnvelope(0, '成功', ['refund_id' => $stored[0]['id']]);\n"
            "}\nif (!isSigned($body)) {"
        },
    ),
    # Errors in a 200
    Bug(
        "every tool returns code 500",
        INDEX,
        "unverified result/order_list",
        {"$input = (array)": "runQuery('SELECT * FROM missing_table');\n$input = (array)"},
        is_in_sample=True,
    ),
    Bug(
        "a signature error is a 200",
        INDEX,
        "fail call.rejects-unsigned/order_list",
        {"    http_response_code(401);\n": ""},
    ),
    Bug(
        "a denial in a 200 contains the order",
        INDEX,
        "fail call.isolates-subjects/order_get",
        {"sendEnvelope(403, '无权访问')": "sendEnvelope(403, '无权访问', $order)"},
    ),
    Bug(
        "a refund returns code 0 and is rolled back",
        INDEX,
        "unverified effects/refund_create",
        {"    runQuery('COMMIT');\n": ""},
    ),
    # Signature gaps
    Bug(
        "a signature without the query is also accepted",
        AUTHENTICATION,
        "fail call.binds-request/order_list",
        {
            'not is_signed(request, request.META["RAW_URI"], subject)': "not any(is_signed(request,"
            " target, subject) for target in (request.META['RAW_URI'], request.path))"
        },
    ),
    Bug(
        "any future timestamp is accepted",
        AUTHENTICATION,
        "fail call.rejects-stale/order_get",
        {"abs(time.time() - int(timestamp))": "time.time() - int(timestamp)"},
    ),
    Bug(
        "a signature for no subject is also accepted",
        AUTHENTICATION,
        "fail call.binds-request/order_get",
        {'"], subject):': '"], subject) and not is_signed(request, request.META["RAW_URI"], ""):'},
    ),
    Bug(
        "a write accepts a signature for an empty body",
        INDEX,
        "fail call.binds-request/refund_create",
        {
            "!isSigned($body)": (
                "!isSigned($body) && !(str_contains($route, '/api/') && isSigned(''))"
            )
        },
    ),
]
