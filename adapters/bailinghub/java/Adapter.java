// hubspec sdk -- java -cp gson.jar Adapter.java DIRECTORY_OF_THE_COMPILED_SDK

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import com.google.gson.ToNumberPolicy;
import java.beans.Expression;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/** Calls the SDK by reflection, so that this file compiles without it. */
public final class Adapter {
    private static final String SDK = "com.bailing.connect.BailingConnect";
    private static final long WINDOW_SECONDS = 300;
    private static final List<String> SPEC_FIELDS = List.of("idempotent", "timeout_ms", "rate_limit", "audit_sensitive");
    private static final Map<String, String> RATE_LIMIT_UNITS = Map.of("1s", "s", "1m", "min", "1h", "hour", "1d", "day");
    private static final Gson GSON =
        new GsonBuilder().setObjectToNumberStrategy(ToNumberPolicy.LONG_OR_DOUBLE).serializeNulls().create();
    private static final Map<String, Op> OPS = Map.of(
        "call.sign", Adapter::signCall,
        "call.verify", Adapter::verifyCall,
        "callback.verify", Adapter::verifyCallback,
        "ticket.sign", Adapter::signTicket,
        "authz.respond", Adapter::respondToProbe,
        "spec.build", Adapter::buildSpec,
        "client.run", Adapter::run,
        "client.job", op -> op.callHub("getJob", op.get("job_id")),
        "client.send", op -> op.callHub("send", op.get("request_id"), op.get("channel"), op.get("to"), op.get("text")));

    private final Class<?> sdk;
    private final JsonObject args;

    private Adapter(Class<?> sdk, JsonObject args) {
        this.sdk = sdk;
        this.args = args;
    }

    public static void main(String[] argv) throws IOException, ClassNotFoundException {
        var input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        var output = new PrintStream(System.out, true, UTF_8);
        try (var loader = new URLClassLoader(new URL[] {Path.of(argv[0]).toUri().toURL()})) {
            Class<?> sdk = loader.loadClass(SDK);
            for (String line; (line = input.readLine()) != null; ) {
                JsonObject request = JsonParser.parseString(line).getAsJsonObject();
                var adapter = new Adapter(sdk, request.getAsJsonObject("args"));
                var reply = new HashMap<>(adapter.handleRequest(request.get("op").getAsString()));
                reply.put("id", request.get("id"));
                output.println(GSON.toJson(reply));
            }
        }
    }

    private Map<String, Object> handleRequest(String op) {
        if (op.equals("hello")) {
            String version = "on Java " + Runtime.version().feature();
            var ops = new ArrayList<>(OPS.keySet());
            return Map.of("result",
                Map.of("name", "BailingHub Java SDK", "version", version, "ops", ops, "spec_fields", SPEC_FIELDS));
        }
        try {
            return Map.of("result", OPS.get(op).apply(this));
        } catch (NoSuchMethodException | NoSuchFieldException | ClassNotFoundException missing) {
            // What this adapter cannot find is no defect of the SDK, so it ends the run.
            System.err.println(missing + ". The adapter is for BailingHub 0.13.0.");
            System.exit(2);
            throw new IllegalStateException(missing);
        } catch (Exception error) {
            String kind = error instanceof Declined declined ? declined.kind : "crashed";
            return Map.of("error", Map.of("kind", kind, "message", error.toString()));
        }
    }

    private Object signCall() throws Exception {
        return Map.of("signature", invoke(sdk, "signToolCall",
            get("secret"), timestamp(), get("method"), get("path"), get("body"), get("subject"), get("job_id")));
    }

    private Object verifyCall() throws Exception {
        return Map.of("valid", checkCall("verifyToolCall", WINDOW_SECONDS));
    }

    private Object verifyCallback() throws Exception {
        return Map.of("valid", invoke(sdk, "verifyCallback",
            get("secret"), get("body"), timestamp(), get("signature"), WINDOW_SECONDS * 1000));
    }

    private Object signTicket() throws Exception {
        try {
            return Map.of("ticket", get("expires_at") == null
                ? invoke(sdk, "signTicket", get("token"), get("uid"))
                : invoke(sdk, "signTicketExpiresAt", get("token"), get("uid"), get("expires_at")));
        } catch (IllegalArgumentException error) {
            throw new Declined("refused", error.toString());
        }
    }

    private Object respondToProbe() throws Exception {
        var result = new HashMap<String, Object>();
        result.put("seen_subject", null);
        Predicate<String> authorize = subject -> {
            result.put("seen_subject", subject);
            if (get("authorize").equals("throw")) {
                throw new IllegalStateException("the permission store is down");
            }
            return get("authorize").equals("allow");
        };
        JsonObject response = GSON.toJsonTree(checkCall("authzProbeResponse", authorize)).getAsJsonObject();
        result.put("status", response.get("status"));
        result.put("authorized", response.getAsJsonObject("body").get("authorized"));
        return result;
    }

    private Object buildSpec() throws Exception {
        List<Object> tools = new ArrayList<>();
        for (JsonElement tool : args.getAsJsonArray("tools")) {
            tools.add(new Adapter(sdk, tool.getAsJsonObject()).buildTool());
        }
        Object spec = invoke(sdk, "buildOpenApiSpec", get("title"), get("version"), tools, null);
        return Map.of("spec", JsonParser.parseString((String) invoke(sdk, "toJson", spec)));
    }

    private Object buildTool() throws Exception {
        Object tool = create("Tool", get("summary"), get("scope"), get("path"));
        set(tool, Map.of("name", "name", "method", "method", "risk", "risk", "readonly", "readonly",
            "subject_required", "requiresSubject", "approval_required", "confirm",
            "idempotent", "idempotent", "audit_sensitive", "sensitive"));
        if (get("timeout_ms") instanceof Long timeout) {
            invoke(tool, "timeoutMs", timeout.intValue());
        }
        if (get("rate_limit") instanceof Map<?, ?> limit) {
            invoke(tool, "rateLimit", limit.get("count") + "/" + RATE_LIMIT_UNITS.get(limit.get("window")));
        }
        if (get("approval_when") != null) {
            invoke(tool.getClass().getField("confirmWhen").get(tool), "addAll", get("approval_when"));
        }
        for (JsonElement asked : args.getAsJsonArray("params")) {
            var fields = new Adapter(sdk, asked.getAsJsonObject());
            Object param = create("Param", fields.get("name"));
            fields.set(param, Map.of("in", "in", "type", "type", "required", "required"));
            invoke(tool, "param", param);
        }
        return tool;
    }

    private Object run() throws Exception {
        if (get("callback_url") != null) {
            throw new Declined("unsupported", "run takes no callback URL");
        }
        return callHub("run", get("request_id"), get("route"), get("input"), get("metadata"));
    }

    private Object callHub(String method, Object... arguments) throws Exception {
        try {
            // The SDK leaves parsing to its caller, so the response is text.
            return Map.of("response", invoke(create("HubClient", get("base_url"), get("token")), method, arguments));
        } catch (IOException error) {
            throw new Declined("refused", error.toString());
        }
    }

    private Object checkCall(String method, Object last) throws Exception {
        return invoke(sdk, method, get("secret"), get("method"), get("path"), get("body"),
            timestamp(), get("signature"), get("subject"), get("job_id"), last);
    }

    private long timestamp() throws Declined {
        try {
            return Long.parseLong(String.valueOf(get("timestamp")));
        } catch (NumberFormatException error) {
            throw new Declined("unsupported", "the timestamp is a long");
        }
    }

    private Object get(String name) {
        return GSON.fromJson(args.get(name), Object.class);
    }

    private void set(Object target, Map<String, String> setters) throws Exception {
        for (var setter : setters.entrySet()) {
            if (get(setter.getKey()) != null) {
                invoke(target, setter.getValue(), get(setter.getKey()));
            }
        }
    }

    private Object create(String type, Object... arguments) throws Exception {
        return invoke(sdk.getClassLoader().loadClass(SDK + "$" + type), "new", arguments);
    }

    private static Object invoke(Object target, String method, Object... arguments) throws Exception {
        return new Expression(target, method, arguments).getValue();
    }

    private interface Op {
        Object apply(Adapter adapter) throws Exception;
    }

    /** A reply other than a result: `refused` or `unsupported`. */
    private static final class Declined extends Exception {
        private static final long serialVersionUID = 1;
        private final String kind;

        Declined(String kind, String message) {
            super(message);
            this.kind = kind;
        }
    }
}
