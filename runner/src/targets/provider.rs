//! A live Bailing provider as a target.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use futures_util::future::BoxFuture;
use hubspec_cases::lint;
use hubspec_cases::provider::{self, Depth, Provider, ToolOptions};
use hubspec_contract::bailing::authz;
use hubspec_contract::bailing::probe::Policy;
use hubspec_reports::{CaseResult, Kind, Target, redact_url};
use serde_json::{Map, Value};
use url::Url;
use wildmatch::WildMatch;

use crate::live::{self, LiveSettings};
use crate::state_command::build_state_command;
use crate::subjects::validate_subjects;
use crate::{Descriptor, Session, SuiteSettings};

/// With more `--args`, the command that repeats a case has only those of its own tool.
const MAX_REPEATED_ARGS: usize = 32;

/// The provider suite.
pub const SUITE: Descriptor = Descriptor {
    kind: Kind::Provider,
    about: "Check a live Bailing provider",
    families: &["catalog", "acc", "call"],
    rules: &[
        provider::CATALOG_RULES,
        provider::CALL_RULES,
        lint::CATALOG_RULES,
    ],
    cases: |seed| [provider::list_cases(seed), lint::list_cases()].concat(),
    at_once: live::AT_ONCE,
    options: <Settings as clap::Args>::augment_args,
    parse: crate::suite::parse_settings::<Settings>,
};

/// The options of `hubspec provider`.
#[derive(Clone, Debug, Default, clap::Args, serde::Serialize)]
pub struct Settings {
    /// The catalog's URL
    pub spec_url: String,
    /// Who may read the catalog: signed_required or public_allowed
    #[arg(long, default_value_t)]
    pub policy: Policy,
    /// Where the tools are [default: the origin of SPEC_URL]
    #[arg(long, value_name = "URL")]
    pub base_url: Option<String>,
    /// The id of a user who may use the tools
    #[arg(long, value_name = "ID")]
    pub subject: Option<String>,
    /// A real test account that must not see or change the objects of --subject. Name a colleague, and a user of another tenant. Repeatable
    #[arg(long, value_name = "ID", requires = "subject")]
    pub other_subject: Vec<String>,
    /// A value in the data of --subject that no one else may receive, such as a phone number. Reports mask it. Repeatable
    #[arg(long, value_name = "TEXT", requires = "subject")]
    pub private_value: Vec<String>,
    /// Every real user may call the tools that match this glob with these arguments, as with a product list. Repeatable
    #[arg(long, value_name = "NAME")]
    pub shared_tool: Vec<String>,
    /// Where errors come in a 200: a JSON response is a success only if it has this value there, as in /code=0. Repeatable
    #[arg(long, value_name = "POINTER=JSON")]
    pub success: Vec<String>,
    /// A shell command that prints the business data, to show what a request changed. No report holds its output
    #[arg(long, value_name = "COMMAND", value_hint = clap::ValueHint::CommandString)]
    pub state_command: Option<String>,
    /// A tool's arguments. For a safe tool, hubspec generates those that are missing
    #[arg(long, value_name = "TOOL=JSON")]
    pub args: Vec<String>,
    /// Also call the unsafe tools that match this glob, for real. Use it on a staging system
    #[arg(long, value_name = "NAME")]
    pub allow_call: Vec<String>,
    /// Do not call this tool
    #[arg(long, value_name = "NAME")]
    pub skip_tool: Vec<String>,
    /// Send only the three requests of a hub's refresh
    #[arg(long)]
    pub quick: bool,
    /// Read the catalog, and list what a full check would call
    #[arg(long)]
    pub dry_run: bool,
    /// How the provider is reached.
    #[command(flatten)]
    pub live: LiveSettings,
}

impl SuiteSettings for Settings {
    const SUITE: &Descriptor = &SUITE;

    fn check<'a>(&'a self, session: &'a Session) -> BoxFuture<'a, Result<Target>> {
        check(self, session)
    }

    fn name(&self) -> Result<Option<String>> {
        // A URL that cannot be read may hold a password anywhere.
        let url = Url::parse(&self.spec_url).ok().filter(Url::has_host);
        let url = url.context("`spec-url` is not a URL such as https://shop.example/path")?;
        Ok(Some(redact_url(url.as_str())))
    }

    fn live(&self) -> Option<&LiveSettings> {
        Some(&self.live)
    }

    fn address(&self) -> Option<String> {
        Some(self.spec_url.clone())
    }

    fn needed_by(&self) -> impl Fn(&CaseResult) -> Self {
        let for_calls = Self {
            args: Vec::new(),
            allow_call: Vec::new(),
            ..self.clone()
        };
        let for_catalog = Self {
            base_url: None,
            subject: None,
            other_subject: Vec::new(),
            private_value: Vec::new(),
            shared_tool: Vec::new(),
            success: Vec::new(),
            state_command: None,
            skip_tool: Vec::new(),
            ..for_calls.clone()
        };
        let args_by_tool: BTreeMap<_, _> = self
            .args
            .iter()
            .filter_map(|text| Some((text.split_once('=')?.0, text)))
            .collect();
        move |result| {
            if !result.rule.starts_with("call.") {
                return for_catalog.clone();
            }
            let tool = result.id.splitn(3, '/').nth(2);
            let own_args = tool.and_then(|tool| args_by_tool.get(tool));
            let is_allowed = |tool: &&str| {
                self.allow_call
                    .iter()
                    .any(|it| WildMatch::new(it).matches(tool))
            };
            Self {
                allow_call: tool
                    .filter(is_allowed)
                    .map(str::to_owned)
                    .into_iter()
                    .collect(),
                // The other reads show the state, and which subjects the provider knows.
                args: match self.args.len() <= MAX_REPEATED_ARGS {
                    true => self.args.clone(),
                    false => own_args.into_iter().copied().cloned().collect(),
                },
                ..for_calls.clone()
            }
        }
    }
}

/// Checks the provider that `settings` name.
pub fn check<'a>(settings: &'a Settings, session: &'a Session) -> BoxFuture<'a, Result<Target>> {
    Box::pin(async move {
        validate_subjects(
            settings.subject.as_deref(),
            &settings.other_subject,
            &settings.private_value,
            session,
        )?;
        let spec_url = live::url(&settings.spec_url, "the catalog's address", session)?;
        session.describe(|target| {
            target.name = redact_url(spec_url.as_str());
            target.narrowed_by = live::given_options([
                ("--quick", settings.quick),
                ("--dry-run", settings.dry_run),
                ("--skip-tool", !settings.skip_tool.is_empty()),
            ]);
        });
        let secret = match settings.policy {
            Policy::SignedRequired => Some(settings.live.required_secret(session)?),
            Policy::PublicAllowed => settings.live.secret(session)?,
        };
        let tools = settings.tool_options(session)?;
        let provider = Provider {
            client: settings
                .live
                .build_target_client(&[&spec_url, &tools.base_url], session)?,
            spec_url,
            policy: settings.policy,
            secret,
            depth: settings.depth(),
            tools,
            seed: session.seed,
        };
        provider::check(&provider, session).await?;
        Ok(session.take_target(Kind::Provider))
    })
}

impl Settings {
    fn depth(&self) -> Depth {
        match (self.dry_run, self.quick) {
            (true, _) => Depth::DryRun,
            (_, true) => Depth::Quick,
            _ => Depth::Full,
        }
    }

    fn tool_options(&self, session: &Session) -> Result<ToolOptions> {
        let base_url = match &self.base_url {
            Some(text) => live::url(text, "--base-url", session)?,
            None => Url::parse(&self.spec_url)?.join("/")?,
        };
        ensure!(
            base_url.query().is_none() && base_url.fragment().is_none(),
            "--base-url has a query or a fragment"
        );
        self.subject
            .iter()
            .try_for_each(|it| check_subject("--subject", it))?;
        self.other_subject
            .iter()
            .try_for_each(|it| check_subject("--other-subject", it))?;
        let args: BTreeMap<_, _> = self
            .args
            .iter()
            .map(|text| tool_arguments(text))
            .collect::<Result<_>>()?;
        Ok(ToolOptions {
            base_url,
            subject: self.subject.clone(),
            args,
            skipped: self.skip_tool.clone(),
            other_subjects: self.other_subject.clone(),
            private_values: self.private_value.clone(),
            shared: self.shared_tool.clone(),
            success: self
                .success
                .iter()
                .map(|it| it.parse())
                .collect::<Result<_, _>>()?,
            state_command: self.state_command.as_deref().map(build_state_command),
            allowed: self.allow_call.clone(),
        })
    }
}

fn check_subject(option: &str, subject: &str) -> Result<()> {
    let is_visible = !subject.is_empty() && subject.bytes().all(|byte| byte.is_ascii_graphic());
    ensure!(
        is_visible,
        "{option} must be visible ASCII with no space: it travels in a signed header"
    );
    ensure!(
        subject != authz::SUBJECT,
        "{option} must be someone who may use the tools, and that one may not"
    );
    Ok(())
}

fn tool_arguments(text: &str) -> Result<(String, Map<String, Value>)> {
    let (tool, json) = text
        .split_once('=')
        .context(r#"--args takes TOOL=JSON, such as 'order_get={"id":"7"}'"#)?;
    let args = serde_json::from_str(json)
        .with_context(|| format!("--args for {tool} are no JSON object"))?;
    Ok((tool.to_owned(), args))
}
