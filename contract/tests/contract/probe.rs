use hubspec_contract::bailing::probe::{
    Conclusion, Negative, Policy, Primary, Status, conclude, needs_negatives,
};
use proptest::prelude::*;

use crate::seeded;

fn signed(primary: Primary, statuses: [Option<u16>; 2]) -> (Status, bool) {
    let Conclusion { status, applied } = conclude(
        Policy::SignedRequired,
        primary,
        Some(statuses.map(Negative::from_status)),
    );
    (status, applied)
}

#[test]
fn the_rows_of_signed_required() {
    for (primary, statuses, row) in [
        (
            Primary::Failed,
            [Some(200), Some(401)],
            (Status::Inconclusive, false),
        ),
        (Primary::Catalog, [Some(200), None], (Status::Public, false)),
        (
            Primary::InvalidBody,
            [Some(500), Some(299)],
            (Status::Public, false),
        ),
        (
            Primary::Catalog,
            [Some(401), Some(400)],
            (Status::Inconclusive, false),
        ),
        (
            Primary::Catalog,
            [None, Some(403)],
            (Status::Inconclusive, false),
        ),
        (
            Primary::InvalidBody,
            [Some(401), Some(401)],
            (Status::Inconclusive, false),
        ),
        (
            Primary::Catalog,
            [Some(403), Some(404)],
            (Status::Protected, true),
        ),
    ] {
        assert_eq!(signed(primary, statuses), row, "{primary:?} {statuses:?}");
    }
    assert!(!conclude(Policy::SignedRequired, Primary::Catalog, None).applied);
}

#[test]
fn the_rows_of_public_allowed() {
    for (primary, status, applied, negatives_when_signed) in [
        (Primary::Catalog, Status::Public, true, true),
        (Primary::InvalidBody, Status::Inconclusive, false, true),
        (Primary::Failed, Status::Inconclusive, false, false),
    ] {
        assert_eq!(
            conclude(Policy::PublicAllowed, primary, None),
            Conclusion { status, applied }
        );
        assert!(!needs_negatives(Policy::PublicAllowed, primary));
        assert_eq!(
            needs_negatives(Policy::SignedRequired, primary),
            negatives_when_signed
        );
    }
}

#[test]
fn there_are_two_policies() {
    assert_eq!("signed_required".parse(), Ok(Policy::default()));
    assert_eq!("public_allowed".parse(), Ok(Policy::PublicAllowed));
    assert!("open".parse::<Policy>().is_err());
    assert_eq!(Status::Protected.to_string(), "protected");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn only_two_rejections_protect(other in prop_oneof![100..600_u16, 399..406_u16], rejection in prop::sample::select(&[401, 403, 404][..])) {
        let row = signed(Primary::Catalog, [Some(other), Some(rejection)]);
        prop_assert_eq!(row, signed(Primary::Catalog, [Some(rejection), Some(other)]));
        prop_assert_eq!(row.1, [401, 403, 404].contains(&other));
        prop_assert_eq!(row.0 == Status::Public, other / 100 == 2);
    }
}
