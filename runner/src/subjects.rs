//! Validates the options that name users and their data.

use anyhow::{Result, ensure};
use hubspec_contract::Secret;

use crate::Session;

/// A shorter value occurs in responses by chance.
const MIN_PRIVATE_VALUE_BYTES: usize = 6;

/// Rejects subjects that cannot be told apart, and redacts the private values from now on.
pub(crate) fn validate_subjects(
    subject: Option<&str>,
    other_subjects: &[String],
    private_values: &[String],
    session: &Session,
) -> Result<()> {
    for value in private_values {
        session.redact(Secret::new(value));
    }
    ensure!(
        private_values
            .iter()
            .all(|it| it.len() >= MIN_PRIVATE_VALUE_BYTES),
        "--private-value must have at least {MIN_PRIVATE_VALUE_BYTES} bytes"
    );
    ensure!(
        other_subjects.iter().all(|it| Some(&**it) != subject),
        "--other-subject must be someone else than --subject"
    );
    Ok(())
}
