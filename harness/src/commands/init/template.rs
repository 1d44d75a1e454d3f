//! The text of a new `hubspec.toml`.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use hubspec_contract::bailing::catalog::Catalog;
use hubspec_reports::escape_control_characters;
use hubspec_runner::Job;
use hubspec_runner::targets::provider::Settings;
use serde_json::{Map, Value};
use url::Url;

use crate::commands::run::key_of;

const HEAD: &str = "\
# `hubspec run` checks each target in this file. A key is an option of the target's command.
# Keep secrets out of it: a string can name a variable, as in \"${SHOP_URL}/tools.json\".

[[provider]]
";

const ARGUMENTS_HEAD: &str = "
# hubspec generates the arguments of a safe tool. With an id that exists it can check more, so
# remove the `#` before its `args` and put in real values. An unsafe tool needs them.
";

/// The keys that a user is likely to want, each with its comment and a value to show.
const SUGGESTIONS: [(&str, &str, &str); 8] = [
    (
        "subject",
        "The id of a user who may use the tools.",
        "\"u_42\"",
    ),
    (
        "other-subject",
        "Real test accounts that must not see that user's objects: a colleague, and a user of another tenant.",
        "[\"u_43\"]",
    ),
    (
        "private-value",
        "Values in the data of `subject` that no one else may receive.",
        "[\"+1-555-0100\"]",
    ),
    (
        "shared-tool",
        "The tools that every user may call with the same arguments.",
        "[\"product_*\"]",
    ),
    (
        "success",
        "What marks a result, if errors come in a 200.",
        "[\"/code=0\"]",
    ),
    (
        "state-command",
        "Prints the business data, if no read shows what a write changes.",
        "\"sqlite3 shop.db .dump\"",
    ),
    (
        "start",
        "Starts the server for the check, and stops it afterwards.",
        "\"npm start\"",
    ),
    (
        "secret-env",
        "The variable that holds the secret.",
        "\"HUBSPEC_SECRET\"",
    ),
];

pub(super) struct ConfigTemplate {
    pub text: String,
    /// What the user has to do now, a line each.
    pub next_steps: Vec<String>,
}

impl ConfigTemplate {
    /// The file that checks `provider`, to be saved as `output`.
    pub(super) fn new(
        provider: &Settings,
        catalog: &Catalog,
        output: &Path,
        env_files: &[PathBuf],
    ) -> Result<Self> {
        let mut template = Self {
            text: HEAD.to_owned(),
            next_steps: Vec::new(),
        };
        let url = Url::parse(&provider.spec_url)?;
        writeln!(
            template.text,
            "name = {}",
            string(url.host_str().unwrap_or("provider"))
        )?;
        template.add_options(provider, output)?;
        template.add_tools(provider, catalog)?;
        if provider.subject.is_none() && catalog.tools().iter().any(|tool| tool.subject_required) {
            template.step("Set `subject` in it to someone who may use the tools.");
        }
        let mut run = "Check the provider with: hubspec run".to_owned();
        if output != "hubspec.toml" {
            write!(run, " {}", output.display())?;
        }
        for file in env_files {
            write!(run, " --env-file {}", file.display())?;
        }
        template.step(&run);
        Ok(template)
    }

    /// Writes the options that the user gave, and suggests some that they did not.
    fn add_options(&mut self, provider: &Settings, output: &Path) -> Result<()> {
        let is_elsewhere = output
            .parent()
            .is_some_and(|directory| !directory.as_os_str().is_empty());
        if is_elsewhere && provider.live.startup.start.is_some() {
            self.step(
                "`start` runs in the file's own directory, so check the paths in that command.",
            );
        }
        let mut keys = Vec::new();
        for (arg, values) in Job::new(provider.clone()).given_options() {
            let key = key_of(&arg);
            let mut written = Vec::new();
            for value in &values {
                written.push(match (&*key, arg.get_value_hint()) {
                    ("header", _) => self.header(value),
                    ("spec-url" | "base-url", _) => self.address(&key, value),
                    // The shell replaces the variables of a command.
                    (_, clap::ValueHint::CommandString) => toml::Value::from(&**value).to_string(),
                    // The file's paths start at its own directory.
                    (_, clap::ValueHint::AnyPath) if is_elsewhere => {
                        string(&std::path::absolute(value)?.to_string_lossy())
                    }
                    _ => string(value),
                });
            }
            match arg.get_action() {
                _ if key == "args" => {}
                clap::ArgAction::SetTrue => writeln!(self.text, "{key} = true")?,
                clap::ArgAction::Append => writeln!(self.text, "{key} = [{}]", written.join(", "))?,
                _ => writeln!(self.text, "{key} = {}", written.concat())?,
            }
            keys.push(key);
        }
        for (key, comment, value) in SUGGESTIONS {
            if !keys.iter().any(|given| given == key) {
                writeln!(self.text, "\n# {comment}\n# {key} = {value}")?;
            }
        }
        Ok(())
    }

    fn add_tools(&mut self, provider: &Settings, catalog: &Catalog) -> Result<()> {
        let given = given_arguments(provider)?;
        let mut name_counts = HashMap::<&str, usize>::new();
        for tool in catalog.tools() {
            *name_counts.entry(&tool.name).or_default() += 1;
        }
        let unsafe_tools = catalog.tools().iter().filter(|tool| !tool.is_safe());
        let unsafe_names: Vec<_> = unsafe_tools.map(|tool| string(&tool.name)).collect();
        if !unsafe_names.is_empty() && !self.text.contains("\nallow-call = ") {
            self.text += "\n# hubspec really calls a tool that you name here, with the arguments below. Do that only \
                          on a test system.\n";
            writeln!(self.text, "# allow-call = [{}]", unsafe_names.join(", "))?;
            self.step("Some tools can change things. A certificate needs them in `allow-call`, on a test system.");
        }
        self.text += ARGUMENTS_HEAD;
        for tool in catalog.tools() {
            let own = given.get(&*tool.name);
            let args = catalog.make_up_arguments(tool, own.unwrap_or(&Map::new()));
            let is_ambiguous = name_counts[&*tool.name] > 1;
            let note = match (is_ambiguous, tool.is_safe()) {
                (true, _) => " (another tool has the same name)",
                (_, false) => " (needs `allow-call`)",
                _ => "",
            };
            // Arguments in the file must give a 2xx, which generated ones need not.
            let comment = if own.is_some() && !is_ambiguous {
                ""
            } else {
                "# "
            };
            let (name, args) = (key(&tool.name), arguments(&args.into()));
            writeln!(
                self.text,
                "\n# {} {}{note}",
                tool.method,
                escape_control_characters(&tool.path)
            )?;
            writeln!(self.text, "{comment}args.{name} = {args}")?;
        }
        Ok(())
    }

    /// A header's value may be a secret, so the file names a variable for it.
    fn header(&mut self, line: &str) -> String {
        let name = line.split(':').next().unwrap_or_default().trim();
        let variable = self.variable(name, &format!("the value of the header {name}"));
        format!("\"{name}: {variable}\"")
    }

    /// So may an address with a password or a query.
    fn address(&mut self, key: &str, address: &str) -> String {
        match address.contains(['@', '?']) {
            true => format!(
                "\"{}\"",
                self.variable(key, &format!("the {key}, which may hold a secret"))
            ),
            false => string(address),
        }
    }

    fn variable(&mut self, name: &str, content: &str) -> String {
        let name = name
            .to_ascii_uppercase()
            .replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        self.step(&format!("Set the variable HUBSPEC_{name} to {content}."));
        format!("${{HUBSPEC_{name}}}")
    }

    fn step(&mut self, step: &str) {
        self.next_steps.push(format!("{step}\n"));
    }
}

fn given_arguments(provider: &Settings) -> Result<BTreeMap<&str, Map<String, Value>>> {
    let parsed = provider.args.iter().map(|text| {
        let (tool, json) = text.split_once('=')?;
        Some((tool, serde_json::from_str(json).ok()?))
    });
    let parsed: Option<_> = parsed.collect();
    parsed.context(r#"--args takes TOOL=JSON, such as 'order_get={"id":"7"}'"#)
}

/// An inline table, or else JSON in a string: TOML has no null, and no integer past 63 bits.
fn arguments(args: &Value) -> String {
    inline(args).unwrap_or_else(|| string(&args.to_string()))
}

fn inline(value: &Value) -> Option<String> {
    Some(match value {
        Value::Null => return None,
        Value::Number(number) if !number.is_i64() && !number.is_f64() => return None,
        Value::Bool(_) | Value::Number(_) => value.to_string(),
        Value::String(text) => string(text),
        Value::Array(items) => {
            let items: Option<Vec<_>> = items.iter().map(inline).collect();
            format!("[{}]", items?.join(", "))
        }
        Value::Object(members) if members.is_empty() => "{}".to_owned(),
        Value::Object(members) => {
            let member =
                |(name, value): (&String, _)| Some(format!("{} = {}", key(name), inline(value)?));
            let members: Option<Vec<_>> = members.iter().map(member).collect();
            format!("{{ {} }}", members?.join(", "))
        }
    })
}

fn key(name: &str) -> String {
    let is_bare = name
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    match is_bare && !name.is_empty() {
        true => name.to_owned(),
        false => quoted(name),
    }
}

/// A catalog's example must not be able to name one of the user's variables.
fn string(text: &str) -> String {
    quoted(&text.replace("${", "$${"))
}

/// JSON's escapes are TOML's too. They keep any text on one line, and so inside a comment.
fn quoted(text: &str) -> String {
    Value::from(text).to_string().replace('\u{7f}', "\\u007f")
}
