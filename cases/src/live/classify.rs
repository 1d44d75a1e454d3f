//! Decides what the response to a bad request shows. It is a pure function of a few facts.

use super::request::Flaw;

/// What a response amounts to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ResponseClass {
    /// A 2xx, or a connector's `OBJECT_NOT_FOUND`.
    Accepted,
    /// The application's own 4xx, as the control got it.
    SameAsControl,
    /// It cannot be told from the control's own 4xx.
    Indistinct,
    /// A 4xx other than 429.
    Rejected(u16),
    Throttled,
    /// A 5xx.
    Crashed(u16),
    Dropped,
    TimedOut,
    /// A redirect, or no connection.
    Other,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Facts {
    pub flaw: Flaw,
    pub is_malformed: bool,
    pub needs_hub_rejection: bool,
    pub class: ResponseClass,
    /// Whether a control was accepted before and after the request.
    pub is_confirmed: bool,
    /// What a signature of zeros got, if its own case fails.
    pub failing_zeros: Option<ResponseClass>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Classification {
    Pass,
    /// The request got past the signature check.
    Accepted,
    /// The request was neither accepted nor properly rejected.
    WrongResponse,
    /// A web server rejected the request in a way that the contract does not foresee.
    Unforeseen,
    /// The defect is that of the signature of zeros.
    SameAsZeros,
    /// The defect is that of the clean-rejection rule.
    CrashOnMalformed,
    MissingControl,
    Unproven,
    Throttled,
}

pub(crate) fn classify(facts: Facts) -> Classification {
    use ResponseClass::*;
    let Facts { flaw, class, .. } = facts;
    let is_accepted = |it| it == Accepted || (it == SameAsControl && facts.is_confirmed);
    let is_like_zeros =
        facts.failing_zeros == Some(class) && !matches!(flaw, Flaw::ZeroSignature | Flaw::Unsigned);
    match (class, flaw) {
        // An endpoint that compares no signature does not miss one either. That is one defect, not two.
        (_, Flaw::NoSignature)
            if is_accepted(class) && facts.failing_zeros.is_some_and(is_accepted) =>
        {
            Classification::SameAsZeros
        }
        _ if is_accepted(class) => Classification::Accepted,
        _ if !facts.is_confirmed => Classification::MissingControl,
        (Indistinct, _) => Classification::Unproven,
        (Rejected(401 | 403 | 404), _) => Classification::Pass,
        _ if facts.needs_hub_rejection => Classification::WrongResponse,
        (Rejected(_), _) => Classification::Pass,
        // Closing a socket with unread bytes in it resets it, and the reset can overtake a 413.
        (Dropped, Flaw::Oversize) => Classification::Pass,
        (Crashed(501), Flaw::Oversize | Flaw::OtherMethod) => Classification::Unforeseen,
        // The body was not inflated, and then was no JSON.
        (Crashed(_) | Dropped, Flaw::Compressed) => Classification::Unforeseen,
        _ if is_like_zeros => Classification::SameAsZeros,
        (Crashed(_) | Dropped | TimedOut, _) if facts.is_malformed => {
            Classification::CrashOnMalformed
        }
        (Throttled, _) => Classification::Throttled,
        _ => Classification::WrongResponse,
    }
}

#[cfg(test)]
mod tests {
    use Classification as C;
    use ResponseClass::*;

    use super::*;

    #[test]
    fn each_response_has_its_classification() {
        let usual = |class| Facts {
            flaw: Flaw::Other,
            is_malformed: false,
            needs_hub_rejection: false,
            class,
            is_confirmed: true,
            failing_zeros: None,
        };
        let with_flaw = |flaw, class| Facts {
            flaw,
            ..usual(class)
        };
        let unconfirmed = |class| Facts {
            is_confirmed: false,
            ..usual(class)
        };
        let by_hub = |class| Facts {
            needs_hub_rejection: true,
            ..usual(class)
        };
        let malformed = |class| Facts {
            is_malformed: true,
            ..usual(class)
        };
        let as_zeros = |flaw, class| Facts {
            failing_zeros: Some(class),
            ..with_flaw(flaw, class)
        };
        for (facts, expected) in [
            (usual(Rejected(422)), C::Pass),
            (usual(Accepted), C::Accepted),
            (usual(SameAsControl), C::Accepted),
            (usual(Indistinct), C::Unproven),
            (usual(Throttled), C::Throttled),
            (usual(Crashed(500)), C::WrongResponse),
            (usual(Other), C::WrongResponse),
            (unconfirmed(Accepted), C::Accepted),
            (unconfirmed(SameAsControl), C::MissingControl),
            (unconfirmed(Rejected(401)), C::MissingControl),
            (unconfirmed(Crashed(500)), C::MissingControl),
            (by_hub(Rejected(404)), C::Pass),
            (by_hub(Rejected(400)), C::WrongResponse),
            (by_hub(Throttled), C::WrongResponse),
            (malformed(Dropped), C::CrashOnMalformed),
            (with_flaw(Flaw::Oversize, Dropped), C::Pass),
            (with_flaw(Flaw::OtherMethod, Crashed(501)), C::Unforeseen),
            (with_flaw(Flaw::Compressed, Crashed(500)), C::Unforeseen),
            (as_zeros(Flaw::NoSignature, Accepted), C::SameAsZeros),
            (as_zeros(Flaw::Other, Accepted), C::Accepted),
            (as_zeros(Flaw::Other, Crashed(500)), C::SameAsZeros),
            (
                as_zeros(Flaw::ZeroSignature, Crashed(500)),
                C::WrongResponse,
            ),
            (as_zeros(Flaw::Unsigned, Crashed(500)), C::WrongResponse),
        ] {
            assert_eq!(classify(facts), expected, "{facts:?}");
        }
    }
}
