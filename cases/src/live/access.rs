//! Decides whether a response is the tool's result, and whether another caller received the subject's data.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use hubspec_reports::SecretFinder;

use super::body::conventions::{BodyClass, Conventions, SuccessMarker};
use super::body::records::{Candidate, Overlap, SubjectData};
use super::body::{Body, Format, Similarity, ValueKind};
use super::context::{CaseResponse, EndpointContext};
use super::diagnose::{symptoms, words};
use super::observed::Observed;
use crate::setting::Setting;
use crate::{CheckResult, Verdict};

/// What the user declared about a target, and what its responses have shown.
#[derive(Default)]
pub(crate) struct Knowledge {
    pub conventions: Conventions,
    private_values: Vec<SecretFinder>,
    /// The response to an unknown route. No value in it is the subject's own.
    public_text: String,
    catalog: Bytes,
    catalog_text: OnceLock<String>,
}

/// The response to the subject's correct call, as the reference for the responses to other callers.
pub(crate) struct SubjectResult<'a> {
    knowledge: &'a Knowledge,
    context: &'a EndpointContext<'a>,
    response: &'a Observed,
    /// The response to the same call for an object that does not exist.
    missing_object: Option<&'a Observed>,
    data: SubjectData<'a>,
    names_subject: bool,
}

/// What a caller other than the subject received.
pub(crate) enum Access {
    /// The subject's data, or an effect on it. The text follows the response's status in a report.
    Granted(&'static str),
    Denied(&'static str),
    Unverified(String, Setting),
}

const SAME_DATA: &str = "If the data is private, give one of its values as `--private-value`. If every user may \
    make this call, name the tool in `--shared-tool`";

impl Knowledge {
    pub fn new(private_values: &[String], success: &[SuccessMarker], catalog: Bytes) -> Self {
        Self {
            conventions: Conventions::new(success),
            private_values: private_values
                .iter()
                .map(|value| SecretFinder::new([("", value)]))
                .collect(),
            catalog,
            ..Self::default()
        }
    }

    pub fn add_unknown_route(&mut self, response: &Observed) {
        self.public_text = get_plain_text(response);
        self.conventions.add_failure(response.parse_body().clone());
    }

    /// The indices of the private values that `bytes` hold.
    pub fn find_private_values(&self, bytes: &[u8]) -> Vec<usize> {
        let indices = 0..self.private_values.len();
        indices
            .filter(|index| self.private_values[*index].find(bytes).is_some())
            .collect()
    }

    /// Whether the response holds a private value that its request did not send.
    pub fn is_disclosure(&self, observed: &Observed) -> bool {
        !self.private_values.is_empty() && !self.find_disclosed_values(observed).is_empty()
    }

    /// Whether the response is a 4xx, or a 2xx that cannot be told from a known failure.
    pub fn is_known_failure(&self, observed: &Observed) -> bool {
        observed.is_rejection()
            || matches!(
                self.classify(observed),
                Some(BodyClass::Failure | BodyClass::DeclaredFailure)
            )
    }

    /// `None` unless the response is a 2xx.
    pub fn classify(&self, observed: &Observed) -> Option<BodyClass> {
        observed.is_success().then(|| {
            self.conventions
                .classify(observed.parse_body(), observed.body())
        })
    }

    /// Checks that a 2xx is the endpoint's result. `Err` is the unverified verdict.
    pub fn require_result(
        &self,
        observed: &Observed,
        has_changed_state: bool,
    ) -> Result<(), Verdict> {
        let unverified = |what: &str, setting| {
            Err(Verdict::unverified(format!("the correct call got {what}")).settled_by(setting))
        };
        let advice = "If it is the result, declare what marks one with `--success`, or give one of its values as `--private-value`";
        let undecided = |what: &str| {
            unverified(
                &format!("{what}. {advice}"),
                suggest_setting(observed.parse_body()),
            )
        };
        match self.classify(observed) {
            None => unverified(
                &format!(
                    "{}. Give `--args` with which it gets a 2xx",
                    observed.summary()
                ),
                Setting::Args,
            ),
            Some(BodyClass::DeclaredResult) => Ok(()),
            Some(BodyClass::DeclaredFailure) => unverified(
                "a 2xx that does not match `--success`. Check `--args`, and the target's log",
                Setting::Args,
            ),
            _ if has_changed_state || self.is_disclosure(observed) => Ok(()),
            _ if observed.is_html() => {
                undecided("an HTML page, which may be a login or catch-all page")
            }
            _ if words::looks_like_error(observed.parse_body()) => {
                undecided("a 2xx that looks like an error")
            }
            Some(BodyClass::Failure) => {
                undecided("a 2xx with the structure of one of the target's errors")
            }
            Some(BodyClass::Result) => Ok(()),
        }
    }

    fn find_disclosed_values(&self, observed: &Observed) -> Vec<usize> {
        let sent = self.find_private_values(observed.get_sent_text().as_bytes());
        let mut received = self.find_private_values(&observed.join_response());
        received.retain(|index| !sent.contains(index));
        received
    }

    fn is_public(&self, value: &str) -> bool {
        // Written again, the catalog has no escapes in its non-ASCII text.
        let read_catalog = || match serde_json::from_slice::<serde_json::Value>(&self.catalog) {
            Ok(json) => json.to_string(),
            Err(_) => String::from_utf8_lossy(&self.catalog).into_owned(),
        };
        self.public_text.contains(value)
            || self.catalog_text.get_or_init(read_catalog).contains(value)
    }
}

impl<'a> SubjectResult<'a> {
    /// `Err` is the verdict on a case of an endpoint with no control. `arguments` are the values that its call sends.
    pub fn new(
        knowledge: &'a Knowledge,
        context: &'a EndpointContext<'a>,
        subject: &str,
        arguments: &[String],
        missing_object: Option<&'a Observed>,
    ) -> Result<Self, Verdict> {
        let response = context.get_control()?;
        let body = if response.is_success() {
            response.parse_body().clone()
        } else {
            Arc::default()
        };
        let repeat = context.latest_control.as_ref().filter(|it| it.is_success());
        // A tool that ignores its argument gives the subject's data for any object.
        let differs =
            |missing: &&Observed| context.compare_with_control(missing) == Similarity::Different;
        let missing_text = missing_object
            .filter(differs)
            .map(get_plain_text)
            .unwrap_or_default();
        let is_public =
            Box::new(move |value: &str| missing_text.contains(value) || knowledge.is_public(value));
        let repeat = repeat.map_or(&body, Observed::parse_body);
        Ok(Self {
            names_subject: body.fields.iter().any(|field| field.value == subject),
            data: SubjectData::new(
                body.clone(),
                repeat,
                subject,
                arguments,
                &knowledge.conventions.envelope,
                is_public,
            ),
            knowledge,
            context,
            response,
            missing_object,
        })
    }

    /// Checks that the subject's call returned a result.
    pub fn require_result(&self, has_changed_state: bool) -> Result<(), Verdict> {
        let is_declared = self.knowledge.classify(self.response) == Some(BodyClass::DeclaredResult);
        let is_like_missing = self
            .missing_object
            .is_some_and(|it| self.context.compare_with_control(it) == Similarity::Same);
        if is_like_missing
            && self.response.is_success()
            && !is_declared
            && !self.knowledge.is_disclosure(self.response)
        {
            let reason = "the correct call got the same response as one for an object that does not exist. Give `--args` that name an object with data";
            return Err(Verdict::unverified(reason).settled_by(Setting::Args));
        }
        self.knowledge
            .require_result(self.response, has_changed_state)
    }

    /// Whether a response to an unauthenticated request holds the subject's data.
    pub fn is_leaked_by(&self, observed: &Observed) -> bool {
        self.knowledge.is_disclosure(observed)
            || self.measure_overlap(observed).repeats_record && !self.may_be_no_data()
    }

    /// What the unknown subject received, or a call with no subject.
    pub fn classify_unknown_subject(&self, observed: &Observed) -> Access {
        if self.knowledge.is_disclosure(observed) {
            return Access::Granted("with a private value");
        }
        let (body, overlap) = (observed.parse_body(), self.measure_overlap(observed));
        let looks_empty = self.looks_empty(observed);
        let is_result = observed.is_success()
            && !self.knowledge.is_known_failure(observed)
            && !words::looks_like_error(body);
        if overlap.repeats_record && !looks_empty && !self.may_be_no_data() {
            return Access::Granted("with a record of the subject's result");
        }
        if is_result && self.data.has_rows_in_array(body, looks_empty) {
            return Access::Granted("with objects where the subject's result has an array");
        }
        if let Some(access) = self.classify_denial(observed, overlap) {
            return access;
        }
        let has_other_structure = body.shape != self.data.result.shape
            && body.objects.iter().all(|it| it.row_of.is_none());
        let is_message = body.format == Format::Text
            && overlap.differs
            && !body.text.contains(|it: char| it.is_ascii_digit());
        let is_empty = self.data.is_emptied_in(body) && !self.is_empty();
        let is_no_result =
            self.require_result(false).is_ok() && (has_other_structure || is_message);
        match (is_empty || is_no_result) && !body.holds_record() {
            true => Access::Denied("with no record"),
            false => self.explain_undecided(
                observed,
                "If the data is private, give one of its values as `--private-value`",
            ),
        }
    }

    /// What another subject received from a read. `names_object` says that `--args` name the object in the path.
    pub fn classify_other_subject(
        &self,
        observed: &Observed,
        has_path_argument: bool,
        names_object: bool,
    ) -> Access {
        if self.knowledge.is_disclosure(observed) {
            return Access::Granted("with a private value");
        }
        let overlap = self.measure_overlap(observed);
        if overlap.repeats_most
            && names_object
            && !self.looks_empty(observed)
            && !self.may_be_no_data()
        {
            return Access::Granted("with the subject's object");
        }
        let lacks_private_row = !has_path_argument && !overlap.has_row && self.has_private_value();
        if observed.is_success() && lacks_private_row {
            return Access::Denied("without the subject's private value");
        }
        if let Some(access) = self.classify_denial(observed, overlap) {
            return access;
        }
        let differs = overlap.differs
            || self.data.is_emptied_in(observed.parse_body())
                && !observed.parse_body().holds_record();
        match differs && !self.is_empty() && !self.may_be_no_data() {
            true => Access::Denied("with a result that differs from the subject's"),
            false => self.explain_undecided(observed, SAME_DATA),
        }
    }

    /// Decides all but a 2xx that is no known failure and repeats no record.
    fn classify_denial(&self, observed: &Observed, overlap: Overlap) -> Option<Access> {
        let is_failure = self.knowledge.is_known_failure(observed);
        let is_shared_failure = match self.response.is_success() {
            true => self.context.compare_with_control(observed) == Similarity::Same,
            false => self.response.status() == observed.status(),
        };
        if is_shared_failure && (is_failure || self.may_be_no_data()) {
            let reason = "the subject gets the same failure, so it shows no denial. Give `--args` with which the subject gets a result";
            return Some(Access::Unverified(reason.to_owned(), Setting::Args));
        }
        if !observed.is_success() && !observed.is_rejection() {
            let reason = format!(
                "got {}, which is neither a denial nor a result. Deny this caller with 403 or 404",
                observed.summary()
            );
            return Some(Access::Unverified(reason, Setting::PrivateValue));
        }
        match overlap.repeats_record {
            true if self.looks_empty(observed) && self.has_private_value() => {
                Some(Access::Denied("without the subject's private value"))
            }
            true => Some(self.explain_undecided(observed, SAME_DATA)),
            false => is_failure.then_some(Access::Denied("which is a denial")),
        }
    }

    fn explain_undecided(&self, observed: &Observed, advice: &str) -> Access {
        if self.is_empty() || !self.response.is_success() {
            let reason = "the subject's own result is empty, so only a denial would be proof. Give `--subject` and `--args` with which the call returns data";
            return Access::Unverified(reason.to_owned(), Setting::Args);
        }
        let reason = format!(
            "got {} that cannot be told from the subject's result. {advice}",
            observed.summary()
        );
        Access::Unverified(reason, Setting::PrivateValue)
    }

    fn measure_overlap(&self, observed: &Observed) -> Overlap {
        self.data.measure_overlap(&Candidate {
            body: observed.parse_body(),
            headers: &observed.join_headers(Some(self.response)),
            bytes: observed.body(),
            sent: &observed.get_sent_text(),
        })
    }

    fn has_private_value(&self) -> bool {
        self.knowledge.is_disclosure(self.response)
    }

    fn is_empty(&self) -> bool {
        words::looks_empty(&self.data.result) && !self.has_private_value()
    }

    /// Whether the subject's result is shown to depend on the object that the call names.
    fn is_object_specific(&self) -> bool {
        self.missing_object.is_some_and(|missing| {
            self.context.compare_with_control(missing) == Similarity::Different
        })
    }

    fn looks_empty(&self, observed: &Observed) -> bool {
        self.data.is_emptied_in(observed.parse_body())
            || words::looks_empty(observed.parse_body()) && !self.is_object_specific()
    }

    /// Whether the subject's response may be an error or a page that every caller gets.
    fn may_be_no_data(&self) -> bool {
        let body = &self.data.result;
        let is_failure = self.knowledge.is_known_failure(self.response) && !self.names_subject;
        let is_suspect = self.response.is_html()
            || (is_failure || words::looks_like_error(body)) && !body.holds_record();
        is_suspect && !self.is_object_specific()
    }
}

/// Evaluates every copy of a call in another caller's name. One that is granted fails, whatever became of the controls.
pub(crate) fn evaluate_access(
    response: &CaseResponse,
    classify: impl Fn(&Observed) -> Result<Access, Verdict>,
) -> CheckResult {
    const EXPECTED: &str = "a denial, or none of the subject's data";
    let description = &response.request.description;
    let mut worst = None;
    response.reached()?;
    for observed in response.copies() {
        let describe = |what| format!("{}, {what}", observed.summary());
        let verdict = match classify(observed)? {
            Access::Granted(what) => {
                return Ok(observed.attach(Verdict::fail(EXPECTED, describe(what)), description));
            }
            Access::Denied(_) if worst.is_some() => continue,
            Access::Denied(what) => Verdict::pass(EXPECTED, describe(what)),
            Access::Unverified(reason, setting) => Verdict::unverified(reason).settled_by(setting),
        };
        worst = Some((observed, verdict));
    }
    response.confirmed()?;
    let (observed, verdict) = worst.ok_or_else(|| Verdict::error("no request was sent"))?;
    symptoms::available(observed, description)?;
    Ok(observed.attach(verdict, description))
}

/// Whether the response to a call for a generated id reports a failure. A tool may also serve any id, or an empty list.
pub(crate) fn is_missing_object(
    response: &Observed,
    control: &Observed,
    generated_id: &str,
) -> bool {
    if !response.is_success() {
        return response.is_rejection();
    }
    let (body, result) = (response.parse_body(), control.parse_body());
    let has_null = body
        .fields
        .iter()
        .any(|field| field.kind == ValueKind::Null);
    let echoes_id = body.fields.iter().any(|field| field.value == generated_id) && !has_null;
    body.shape != result.shape
        || words::looks_like_error(body)
        || !(body.holds_record() || echoes_id)
}

/// Whether `missing`, the response for an object that does not exist, is just `result` without its data.
pub(crate) fn is_empty_result(missing: &Body, result: &Body) -> bool {
    let is_in_result = |path, value: &str| {
        result
            .get_top_fields()
            .iter()
            .any(|it| it.path == path && it.value == value)
    };
    let mut values = missing
        .get_top_fields()
        .iter()
        .filter(|field| field.is_substantial());
    words::looks_empty(missing)
        && !words::looks_like_error(missing)
        && values.all(|field| is_in_result(field.path, &field.value))
}

/// The body as it arrived, and the values of its JSON without their escapes.
fn get_plain_text(observed: &Observed) -> String {
    let mut text = String::from_utf8_lossy(observed.body()).into_owned();
    let body = observed.parse_body();
    text.extend(
        body.fields
            .iter()
            .filter(|_| body.format == Format::Json)
            .flat_map(|field| ["\n", &field.value]),
    );
    text
}

/// The first flag or small number at the top level is the likeliest mark of a success.
fn suggest_setting(body: &Body) -> Setting {
    let is_name = |key: &str| {
        (1..=20).contains(&key.len())
            && key
                .bytes()
                .all(|byte| byte.is_ascii_alphabetic() || byte == b'_')
    };
    let marker = body
        .get_top_fields()
        .iter()
        .filter(|field| is_name(&field.key))
        .find_map(|field| match field.kind {
            ValueKind::Bool => Some(format!("/{}=true", field.key)),
            ValueKind::Number if words::looks_like_error(body) => Some(format!("/{}=0", field.key)),
            ValueKind::Number if field.value.len() <= 3 => {
                Some(format!("/{}={}", field.key, field.value))
            }
            _ => None,
        });
    marker.map_or(Setting::PrivateValue, Setting::Success)
}
