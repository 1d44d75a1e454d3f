//! The user's inputs that must stay out of everything that hubspec prints or writes.

use std::collections::BTreeSet;
use std::sync::Mutex;

use hubspec_contract::Secret;
use hubspec_reports::Redactor;
use hubspec_system::locked;
use url::{Position, Url};

use crate::assignments::{self, Variable};

/// Parts of the name of an inherited variable that holds a secret.
const SECRET_NAME_PARTS: [&str; 4] = ["SECRET", "TOKEN", "PASS", "KEY"];
/// A shorter inherited value is a switch, such as `true`.
const MIN_INHERITED_SECRET_BYTES: usize = 6;

/// The variables of `--env-file`. Like the environment that holds them, they belong to the process, not to a session.
static ENV_FILE_VARIABLES: Mutex<Vec<Variable>> = Mutex::new(Vec::new());

#[derive(Default)]
pub(crate) struct Private {
    pub secrets: Vec<Secret>,
    /// The name and the value of each `--header`.
    pub headers: Vec<(String, Secret)>,
    /// The values in their queries are private.
    pub urls: Vec<String>,
    /// The variables that the user's commands assign.
    pub variables: BTreeSet<Variable>,
}

/// Keeps the values of an env file out of every session's reports. Each item is a name and a value.
pub fn redact_env_file_variables(variables: Vec<(String, String)>) {
    locked(&ENV_FILE_VARIABLES).extend(variables);
}

impl Private {
    pub(crate) fn build_redactor<'a>(&self, is_own_word: &'a dyn Fn(&str) -> bool) -> Redactor<'a> {
        let variables = self.list_private_variables();
        self.build_redactor_with(&[], is_own_word)
            .with_variables(variables.iter().map(|(name, value)| (&**name, &**value)))
    }

    /// Redacts a server's output, which has none of hubspec's words, so every variable counts as a secret. That
    /// includes inherited ones: a server that fails may print its environment.
    pub(crate) fn redact_log(&self, log: String) -> String {
        let inherited = std::env::vars_os().filter_map(|(name, value)| {
            let name = name.to_string_lossy().to_ascii_uppercase();
            let is_secret = SECRET_NAME_PARTS.iter().any(|part| name.contains(part));
            let value = value.into_string().ok()?;
            (is_secret && value.len() >= MIN_INHERITED_SECRET_BYTES).then_some(value)
        });
        let assigned = self.list_private_variables().into_iter().map(|it| it.1);
        let values: Vec<_> = assigned.chain(inherited).collect();
        self.build_redactor_with(&values, &|_| false).text(log)
    }

    fn build_redactor_with<'a>(
        &self,
        more_secrets: &[String],
        is_own_word: &'a dyn Fn(&str) -> bool,
    ) -> Redactor<'a> {
        let secrets = self.secrets.iter().map(Secret::expose);
        let secrets = secrets.chain(more_secrets.iter().map(String::as_str));
        let headers = self
            .headers
            .iter()
            .map(|(name, value)| (&**name, value.expose()));
        Redactor::new(secrets, is_own_word)
            .with_headers(headers)
            .with_urls(self.urls.iter().map(String::as_str))
    }

    /// Leaves out the origin and the path of a target's URL, which every report shows.
    fn list_private_variables(&self) -> Vec<Variable> {
        let mut variables = locked(&ENV_FILE_VARIABLES).clone();
        variables.extend(self.variables.iter().cloned());
        variables.retain(|(name, value)| !assignments::is_public(name, value));
        for url in self.urls.iter().filter_map(|url| Url::parse(url).ok()) {
            let origin = url.origin().ascii_serialization();
            let address = [&origin, &url[Position::BeforePath..Position::AfterPath]].concat();
            variables.retain(|(_, value)| {
                !(origin.contains(value) || value.contains('/') && address.contains(value))
            });
        }
        variables
    }
}
