//! Removes secrets and replayable signatures from everything that goes into a report.

mod known;
mod queries;
mod scrubber;
mod shapes;
mod variables;

use self::known::Known;
use self::queries::Queries;
use self::scrubber::Scrubber;
use self::variables::Variables;
use crate::identity::{self, REDACTED};
use crate::{CaseResult, Target};

/// A header or a variable with one of these in its name may hold a credential, so its value never stays in a target's name.
const CREDENTIAL_HINTS: [&str; 10] = [
    "auth",
    "cookie",
    "credential",
    "jwt",
    "key",
    "pass",
    "secret",
    "session",
    "sign",
    "token",
];

/// Knows the secrets of a run. Its time grows with the text, and hardly with the number of secrets.
pub struct Redactor<'a> {
    secrets: Known,
    credential_headers: Known,
    /// The values of the other headers, such as a tenant. The user may name a target after one.
    other_headers: Known,
    queries: Queries,
    variables: Variables,
    is_own_word: &'a dyn Fn(&str) -> bool,
}

/// Who wrote a text, which decides how little resemblance to a secret is enough.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    /// The user: a target's name, a file or a command, which must stay usable.
    User,
    /// A case's id, with perhaps the name of an operation in it.
    Id,
    /// The name of an operation, which may be long and random, and still no signature.
    Name,
    /// A sentence that may quote the target.
    Prose,
    /// A body, which may have been cut anywhere.
    Body,
}

/// A name or an id, before and after it was cleaned.
#[derive(Clone, Copy)]
struct Renamed<'a> {
    old: &'a str,
    new: &'a str,
}

impl<'a> Redactor<'a> {
    /// `is_own_word` tells the parts of case ids that hubspec chose. They stay even when a secret is spelled alike.
    pub fn new<'s>(
        secrets: impl IntoIterator<Item = &'s str>,
        is_own_word: &'a dyn Fn(&str) -> bool,
    ) -> Self {
        Self {
            secrets: Known::new(secrets),
            credential_headers: Known::default(),
            other_headers: Known::default(),
            queries: Queries::default(),
            variables: Variables::default(),
            is_own_word,
        }
    }

    /// Also removes the values of the run's `--header` options, given as name and value.
    #[must_use]
    pub fn with_headers<'s>(self, headers: impl IntoIterator<Item = (&'s str, &'s str)>) -> Self {
        let (credentials, others): (Vec<_>, Vec<_>) = headers
            .into_iter()
            .partition(|(name, _)| is_credential_name(name));
        Self {
            credential_headers: Known::new(credentials.into_iter().map(|(_, value)| value)),
            other_headers: Known::new(others.into_iter().map(|(_, value)| value)),
            ..self
        }
    }

    /// Also removes the values in the queries of the URLs that the user gave.
    #[must_use]
    pub fn with_urls<'s>(self, urls: impl IntoIterator<Item = &'s str>) -> Self {
        Self {
            queries: Queries::new(urls),
            ..self
        }
    }

    /// Also removes the values of environment variables, given as name and value.
    #[must_use]
    pub fn with_variables<'s>(
        self,
        variables: impl IntoIterator<Item = (&'s str, &'s str)>,
    ) -> Self {
        Self {
            variables: Variables::new(variables),
            ..self
        }
    }

    /// Cleans an error message or an argument.
    pub fn text(&self, mut text: String) -> String {
        self.scrubber().scrub(&mut text, Origin::Prose);
        text
    }

    /// Cleans every string of `target` that hubspec did not choose, and then bounds its evidence.
    pub fn target(&self, target: &mut Target) {
        target.thin();
        self.clean(target);
        target.bound();
    }

    pub(crate) fn clean(&self, target: &mut Target) {
        let own_queries = Queries::new(urls_with_queries(target).iter().map(String::as_str));
        let mut scrubber = self.scrubber();
        scrubber.queries.push(&own_queries);
        let old_name = target.name.clone();
        self.name(target);
        let file = target.location.as_mut().map(|location| &mut location.file);
        for text in target.narrowed_by.iter_mut().chain(file) {
            scrubber.scrub(text, Origin::User);
        }
        for tool in &mut target.tools {
            tool.name = scrubber.distinct(&tool.name, Origin::Name);
            let reasons = [
                &mut tool.not_called,
                &mut tool.how_to_check,
                &mut tool.lost_because,
            ];
            let facts = [&mut tool.path, &mut tool.scope, &mut tool.approval];
            for text in reasons.into_iter().flatten().chain(facts) {
                scrubber.scrub(text, Origin::Prose);
            }
            for detail in &mut tool.verification_details {
                scrubber.scrub(&mut detail.reason, Origin::Prose);
                if let Some(setting) = &mut detail.setting {
                    scrubber.scrub(setting, Origin::Name);
                }
                if let Some(id) = detail.case.as_deref().and_then(|id| self.id(id)) {
                    detail.case = Some(id);
                }
            }
        }
        for text in target.version.iter_mut().chain(&mut target.uncovered) {
            scrubber.scrub(text, Origin::Prose);
        }
        let name = Renamed {
            old: &old_name,
            new: &target.name,
        };
        for result in &mut target.results {
            self.result(result, &scrubber, name);
        }
    }

    fn scrubber(&self) -> Scrubber<'_> {
        Scrubber {
            secrets: vec![&self.secrets, &self.credential_headers, &self.other_headers],
            queries: vec![&self.queries],
            variables: &self.variables,
        }
    }

    fn name(&self, target: &mut Target) {
        let mut scrubber = Scrubber {
            queries: Vec::new(),
            ..self.scrubber()
        };
        let mut former = target.name.clone();
        scrubber.scrub(&mut former, Origin::User);
        let former = identity::mask_query(&former);
        if !identity::is_url(&target.name) {
            scrubber.secrets = vec![&self.secrets, &self.credential_headers];
        }
        // In an adapter's command, what looks like the start of a query may be the middle of a secret.
        target.name = match target.name.contains(' ') {
            true => identity::mask_query(&scrubber.distinct(&target.name, Origin::User)),
            false => scrubber.distinct(&identity::mask_query(&target.name), Origin::User),
        };
        target.former_name = (former != target.name).then_some(former);
    }

    fn result(&self, result: &mut CaseResult, scrubber: &Scrubber, name: Renamed) {
        let id = self.id(&result.id);
        if let Some(again) = &mut result.again {
            // A filter sees the real id, so a glob replaces each placeholder.
            let pattern = id
                .as_ref()
                .map(|id| identity::replace_placeholders(id, "*"));
            let id = Renamed {
                old: &result.id,
                new: pattern.as_ref().unwrap_or(&result.id),
            };
            clean_command(again.to_mut(), scrubber, id, name);
        }
        if let Some(id) = id {
            result.id = id;
        }
        let credentials = shapes::credentials_in(&result.evidence);
        let credentials = Known::new(credentials.iter().map(String::as_str));
        let mut scrubber = scrubber.clone();
        scrubber.secrets.push(&credentials);
        result.rewrite_sentences(|text| scrubber.scrubbed(text, Origin::Prose));
        if let Some(cell) = &mut result.grid {
            scrubber.scrub(&mut cell.value, Origin::Prose);
        }
        if let Some(location) = &mut result.location {
            location.file = identity::mask_query(&location.file);
            scrubber.scrub(&mut location.file, Origin::User);
            if let Some(operation) = &mut location.operation {
                scrubber.scrub(operation, Origin::Name);
            }
        }
        result.messages().for_each(|it| scrubber.message(it));
    }

    /// The cleaned id, if it differs.
    fn id(&self, id: &str) -> Option<String> {
        let (rule, case) = id.split_once('/')?;
        let mut found = self.scrubber().find(case, Origin::Id);
        found.retain(|span| {
            let slash = memchr::memrchr(b'/', &case.as_bytes()[..span.start]);
            let start = slash.map_or(0, |at| at + 1);
            let word = case[start..].split('/').next().unwrap_or_default();
            span.end > start + word.len() || !(self.is_own_word)(word)
        });
        if found.is_empty() {
            return None;
        }
        let case = scrubber::blank(case, found, identity::build_placeholder);
        Some(format!("{rule}/{case}"))
    }
}

/// The URLs with an unmasked query in a target's name and in its first `again` line.
pub(crate) fn urls_with_queries(target: &Target) -> Vec<String> {
    let again = target.results.iter().find_map(|it| it.again.as_deref());
    let mut urls = again.and_then(shlex::split).unwrap_or_default();
    urls.retain(|word| word.starts_with("http"));
    urls.push(target.name.clone());
    urls.retain(|url| !identity::parameters(url).is_empty());
    urls
}

fn is_credential_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    CREDENTIAL_HINTS.iter().any(|hint| name.contains(hint))
}

/// Quotes `words` for a shell. One that ends in a reference such as `${HUBSPEC_NAME:?}` stays open to expansion.
pub fn join_command(words: &[String]) -> Option<String> {
    let is_plain = |text: &str| {
        text.bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_=-".contains(&byte))
    };
    let quote = |word: &String| match word
        .strip_suffix(":?}")
        .and_then(|it| it.split_once("${HUBSPEC_"))
    {
        Some((prefix, name)) if is_plain(prefix) && is_plain(name) => {
            Some(format!("{prefix}\"${{HUBSPEC_{name}:?}}\""))
        }
        _ => shlex::try_quote(word).ok().map(String::from),
    };
    Some(
        words
            .iter()
            .map(quote)
            .collect::<Option<Vec<_>>>()?
            .join(" "),
    )
}

/// Cleans a shell command word by word, since quoting can split a secret.
fn clean_command(command: &mut String, scrubber: &Scrubber, id: Renamed, name: Renamed) {
    let Some(words) = shlex::split(command) else {
        return scrubber.scrub(command, Origin::User);
    };
    let mut cleaned = words.clone();
    // The first two words are `hubspec` and its subcommand.
    for (word, previous) in cleaned.iter_mut().skip(2).zip(words.iter().skip(1)) {
        let is_header = previous == "--header" || word.starts_with("--header=");
        let is_option_name =
            word.starts_with("--") && word.bytes().all(|it| it.is_ascii_lowercase() || it == b'-');
        match word.split_once(':') {
            _ if is_option_name => {}
            _ if word == id.old => id.new.clone_into(word),
            _ if word == name.old && previous == "--target" => name.new.clone_into(word),
            Some((header, _)) if is_header => *word = format!("{header}: {REDACTED}"),
            _ => scrubber.scrub(word, Origin::User),
        }
    }
    if cleaned != words {
        *command = join_command(&cleaned).unwrap_or_default();
    }
}
