//! The options `--start` and `--wait`.

const MAX_WAIT_SECONDS: f64 = 86_400.0;

/// How a live target comes up.
#[derive(Clone, Debug, Default, clap::Args, serde::Serialize)]
pub struct Startup {
    /// Start the server with this shell command, wait for it, and stop it afterwards
    #[arg(long, value_name = "COMMAND", value_hint = clap::ValueHint::CommandString)]
    pub start: Option<String>,
    /// Wait this long for the server to come up [default: 60 with --start]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub wait: Option<f64>,
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    let seconds = text
        .parse()
        .ok()
        .filter(|it| *it > 0.0 && *it <= MAX_WAIT_SECONDS);
    seconds.ok_or("expected a number of seconds, above 0 and at most a day")
}
