// hubspec sdk -- dotnet Adapter.dll PATH_TO/Bailing.Connect.dll
//
// Calls the SDK by reflection, so that this project compiles without it.

using System.Globalization;
using System.Reflection;
using System.Text;
using System.Text.Json;
using System.Text.Json.Nodes;

var sdk = Assembly.LoadFrom(args[0]);
var anyCase = new JsonSerializerOptions { PropertyNameCaseInsensitive = true };
var rateLimitUnits = new Dictionary<string, string> { ["1s"] = "s", ["1m"] = "min", ["1h"] = "hour", ["1d"] = "day" };
var ops = new Dictionary<string, Func<JsonNode, object>>
{
    ["call.sign"] = a => new
    {
        signature = Static("SignToolCall",
            Text(a, "secret"), Timestamp(a), Text(a, "method"), Text(a, "path"), Text(a, "body"),
            Text(a, "subject"), Text(a, "job_id")),
    },
    ["call.verify"] = a => new
    {
        valid = Static("VerifyToolCall", [.. SignedCall(a), Text(a, "subject"), Text(a, "job_id"), Type.Missing]),
    },
    ["callback.verify"] = a => new
    {
        valid = Static("VerifyCallback",
            Text(a, "secret"), Text(a, "body"), Timestamp(a), Text(a, "signature"), Type.Missing),
    },
    ["ticket.sign"] = SignTicket,
    ["authz.respond"] = RespondToProbe,
    ["spec.build"] = BuildSpec,
    ["client.run"] = a => a["callback_url"] is null
        ? CallHub(a, "RunAsync", Text(a, "request_id"), Text(a, "route"), Text(a, "input"),
            a["metadata"].Deserialize<Dictionary<string, object?>>())
        : throw new DeclinedException("unsupported", "RunAsync takes no callback URL"),
    ["client.job"] = a => CallHub(a, "GetJobAsync", Text(a, "job_id")),
    ["client.send"] = a => CallHub(a, "SendAsync", Text(a, "request_id"), Text(a, "channel"), a["to"], Text(a, "text")),
};
string[] specFields = ["idempotent", "timeout_ms", "rate_limit", "audit_sensitive"];
var version = sdk.GetName().Version?.ToString(3);
var hello = new { name = "BailingHub .NET SDK", version, ops = ops.Keys, spec_fields = specFields };

using var input = new StreamReader(Console.OpenStandardInput(), Encoding.UTF8);
while (input.ReadLine() is { } line)
{
    Console.WriteLine(JsonSerializer.Serialize(HandleRequest(JsonNode.Parse(line)!)));
}

object HandleRequest(JsonNode request)
{
    var (id, op) = (request["id"], Text(request, "op")!);
    try
    {
        return new { id, result = op == "hello" ? hello : ops[op](request["args"]!) };
    }
    catch (Exception error)
    {
        return new { id, error = new { kind = (error as DeclinedException)?.Kind ?? "crashed", message = error.Message } };
    }
}

object SignTicket(JsonNode a)
{
    try
    {
        var ticket = a["expires_at"] is { } expiry
            ? Static("SignTicketExpiresAt", Text(a, "token"), Text(a, "uid"), (long)expiry)
            : Static("SignTicket", Text(a, "token"), Text(a, "uid"), Type.Missing);
        return new { ticket };
    }
    catch (ArgumentException error) when (error.ParamName == "uid")
    {
        throw new DeclinedException("refused", error.Message);
    }
}

object RespondToProbe(JsonNode a)
{
    var decision = Text(a, "authorize");
    string? seen = null;
    Func<string, bool> authorize = subject =>
    {
        seen = subject;
        return decision == "throw" ? throw new IOException("the permission store is down") : decision == "allow";
    };
    var (status, body) = ((int, Dictionary<string, object?>))Static(
        "AuthzProbeResponse", [.. SignedCall(a), authorize, Text(a, "subject"), Text(a, "job_id")]);
    return new { status, authorized = body["authorized"], seen_subject = seen };
}

object BuildSpec(JsonNode a)
{
    var json = a["tools"]!.DeepClone().AsArray();
    (string Ours, string Theirs)[] names =
    [
        ("summary", "Description"), ("subject_required", "RequiresSubject"),
        ("approval_required", "Confirm"), ("approval_when", "ConfirmWhen"),
        ("timeout_ms", "TimeoutMs"), ("audit_sensitive", "Sensitive"),
    ];
    foreach (var tool in json)
    {
        foreach (var (ours, theirs) in names.Where(name => tool![name.Ours] is not null))
        {
            tool![theirs] = tool[ours]!.DeepClone();
        }
        if (tool!["rate_limit"] is { } limit)
        {
            tool["RateLimit"] = $"{limit["count"]}/{rateLimitUnits[Text(limit, "window")!]}";
        }
    }
    var tools = json.Deserialize(SdkType("Tool").MakeArrayType(), anyCase);
    var spec = Static("BuildOpenApiSpec", Text(a, "title"), Text(a, "version"), tools, null);
    return new { spec = JsonNode.Parse((string)Static("ToJson", spec)) };
}

object CallHub(JsonNode a, string method, params object?[] arguments)
{
    var hub = Activator.CreateInstance(SdkType("HubClient"), Text(a, "base_url"), Text(a, "token"), null);
    try
    {
        // The SDK leaves parsing to its caller, so the response is text.
        return new { response = ((Task<string>)Invoke("HubClient", hub, method, arguments)).GetAwaiter().GetResult() };
    }
    catch (Exception error) when (error is HttpRequestException or TaskCanceledException)
    {
        throw new DeclinedException("refused", error.Message);
    }
}

object?[] SignedCall(JsonNode a) =>
    [Text(a, "secret"), Text(a, "method"), Text(a, "path"), Text(a, "body"), Timestamp(a), Text(a, "signature")];

long Timestamp(JsonNode a) =>
    long.TryParse(Text(a, "timestamp"), CultureInfo.InvariantCulture, out var timestamp)
        ? timestamp
        : throw new DeclinedException("unsupported", "the timestamp is a long");

string? Text(JsonNode a, string name) => a[name]?.ToString();

Type SdkType(string name) => sdk.GetType($"Bailing.Connect.{name}") ?? Missing<Type>(name);

object Static(string method, params object?[] arguments) => Invoke("BailingConnect", null, method, arguments);

object Invoke(string type, object? target, string method, object?[] arguments) =>
    (SdkType(type).GetMethod(method) ?? Missing<MethodInfo>($"{type}.{method}"))
        .Invoke(target, BindingFlags.DoNotWrapExceptions, null, arguments, null)!;

// What this adapter cannot find is no defect of the SDK, so it ends the run.
T Missing<T>(string name)
{
    Console.Error.WriteLine($"This SDK has no {name}. The adapter is for BailingHub 0.13.0.");
    Environment.Exit(2);
    throw new InvalidOperationException(name);
}

/// <summary>A reply other than a result: `refused` or `unsupported`.</summary>
internal sealed class DeclinedException(string kind, string message) : Exception(message)
{
    public string Kind { get; } = kind;
}
