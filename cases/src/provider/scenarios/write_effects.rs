//! What the steps of a write did to the state, and the verdicts on that.

use std::time::Duration;

use crate::live::body::{Field, is_id_key};
use crate::live::context::EndpointContext;
use crate::live::diagnose::symptoms;
use crate::live::observed::Observed;
use crate::live::state::{State, StateChange};
use crate::provider::endpoint::ToolEndpoint;
use crate::setting::Setting;
use crate::{CheckResult, Verdict};

pub(in crate::provider) const DENIED_CASE: &str = "rejected-requests";
pub(in crate::provider) const REPEAT_CASE: &str = "same-key";
/// How long the repeat of a write that got a 202 has to show a second effect.
pub(super) const DEFERRED_EFFECT_WAIT: Duration = Duration::from_secs(2);
const NO_EFFECT: &str = "an unchanged state";
const ONE_EFFECT: &str = "one effect";

#[derive(Default)]
pub(super) struct Effects {
    /// The failure of the first rejected request after which the state had changed.
    denied_effect: Option<Verdict>,
    /// Why the state proves nothing: it could not be read, or it changes by itself.
    pub gap: Option<Verdict>,
    /// The change that step 3 made.
    pub correct_call: StateChange,
    /// The response to the other of the two calls of step 3.
    pub racing_call: Option<Observed>,
    /// The response to step 4, and the change that it made.
    pub repeat: Option<(Result<Observed, Verdict>, StateChange)>,
}

impl Effects {
    pub fn record_denied_effect(
        &mut self,
        rejection: &Observed,
        description: &str,
        is_last_of_several: bool,
    ) {
        let which = if is_last_of_several {
            "this or an earlier rejected request"
        } else {
            "it"
        };
        let actual = format!(
            "{}, and the state had changed after {which}",
            rejection.summary()
        );
        self.denied_effect
            .get_or_insert_with(|| rejection.attach(Verdict::fail(NO_EFFECT, actual), description));
    }

    /// Whether step 3 is shown to have had one effect, so that a repeat can show a second.
    pub fn shows_one_effect(&self, first: &Observed, state: &State<'_>) -> bool {
        let is_deduplicated = self.racing_call.as_ref().is_some_and(|other| {
            other.is_rejection() || other.is_success() && !list_ids(first).is_empty()
        });
        self.find_second_effect(first, state).is_none()
            && (self.correct_call.is_proven() || is_deduplicated)
    }

    pub fn evaluate_denials(
        &self,
        tool: &ToolEndpoint<'_>,
        context: &EndpointContext<'_>,
    ) -> CheckResult {
        if let Some(failed) = &self.denied_effect {
            return Ok(failed.clone());
        }
        context.get_control()?;
        self.require_visible_effect(tool)?;
        Ok(Verdict::pass(
            NO_EFFECT,
            "no change after the rejected requests, and one after the correct call",
        ))
    }

    pub fn evaluate_repeats(
        &self,
        tool: &ToolEndpoint<'_>,
        context: &EndpointContext<'_>,
        state: &State<'_>,
    ) -> CheckResult {
        const RACED: &str = "correctly signed, twice at once with one idempotency key";
        const REPEATED: &str = "correctly signed, repeated after an accepted call";
        let first = context.get_control()?;
        let report_effect = |observed: &Observed, what: &str, description| {
            let verdict = Verdict::fail(ONE_EFFECT, format!("{}, and {what}", observed.summary()))
                .without_certificate();
            Ok(observed.attach(verdict.evidence([first.exchange()]), description))
        };
        if let Some(what) = self.find_second_effect(first, state) {
            return report_effect(self.racing_call.as_ref().unwrap_or(first), what, RACED);
        }
        let report_crash = |crash: &Observed, description| {
            Ok(symptoms::check(
                crash,
                false,
                "the stored result, a 409 or another 4xx",
                description,
            ))
        };
        let racing_crash = self
            .racing_call
            .as_ref()
            .filter(|it| it.is_crash() && !it.is_gateway_error());
        let Some((repeat, change)) = &self.repeat else {
            if let Some(crash) = racing_crash {
                return report_crash(crash, RACED).map(Verdict::without_certificate);
            }
            self.require_visible_effect(tool)?;
            return Err(Verdict::unverified("the correct call was not repeated"));
        };
        let (repeat, difference) = (
            repeat.as_ref().map_err(Verdict::clone)?,
            change.require_stable()?.difference,
        );
        match tool.has_idempotency_key() {
            true if difference.has_change => {
                return report_effect(repeat, "the state changed again", REPEATED);
            }
            true if !self.correct_call.is_proven() && has_other_id(first, repeat) => {
                return report_effect(repeat, "another id", REPEATED);
            }
            false if difference.has_new_record => {
                return report_effect(repeat, "a new record in the state", REPEATED);
            }
            _ => {}
        }
        symptoms::available(repeat, REPEATED)?;
        match racing_crash {
            _ if repeat.is_crash() => report_crash(repeat, REPEATED),
            Some(crash) => report_crash(crash, RACED),
            None => Ok(repeat.attach(
                Verdict::pass(
                    ONE_EFFECT,
                    format!("{}, and no second effect", repeat.summary()),
                ),
                REPEATED,
            )),
        }
    }

    fn find_second_effect(&self, first: &Observed, state: &State<'_>) -> Option<&'static str> {
        let (other, difference) = (self.racing_call.as_ref()?, self.correct_call.difference);
        // A state that shows one of the ids would show the other too, if that were an object's.
        let is_in_state = |observed| {
            list_ids(observed)
                .iter()
                .all(|id| state.has_field(|field| field.value == id.value))
        };
        if has_other_id(first, other) && is_in_state(first) == is_in_state(other) {
            Some("another id than in the other response")
        } else if difference.has_duplicate {
            Some("two new objects in the state that are equal apart from ids and times")
        } else {
            difference
                .has_doubled_number
                .then_some("a number in the state that changed by twice an argument")
        }
    }

    /// An unchanged state proves nothing unless the correct call changes it.
    fn require_visible_effect(&self, tool: &ToolEndpoint<'_>) -> Result<(), Verdict> {
        let reason = "the correct call changed nothing that hubspec can see. Give a `--state-command` that prints what it writes, or `--args` for fresh data";
        match &self.gap {
            Some(gap) => Err(gap.clone()),
            None if self.correct_call.is_proven() => Ok(()),
            None if tool.is_declared_read_only() => Err(Verdict::skip(
                "the tool is read-only, and left the state unchanged",
            )),
            None => Err(Verdict::unverified(reason).settled_by(Setting::StateCommand)),
        }
    }
}

fn list_ids(observed: &Observed) -> Vec<&Field> {
    let fields = observed.parse_body().list_outer_fields();
    fields
        .filter(|field| is_id_key(&field.key) && field.is_substantial())
        .collect()
}

/// Whether two successes name different objects, in their bodies or in `Location`.
fn has_other_id(first: &Observed, other: &Observed) -> bool {
    let get_location =
        |observed: &Observed| Some(observed.response()?.header("location")?.to_owned());
    let is_other = |id: &&Field| {
        list_ids(other)
            .iter()
            .any(|it| it.path == id.path && it.value != id.value)
    };
    other.is_success()
        && (list_ids(first).iter().any(is_other)
            || get_location(first)
                .zip(get_location(other))
                .is_some_and(|(one, other)| one != other))
}
