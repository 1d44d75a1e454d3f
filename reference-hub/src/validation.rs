//! Checks of the values that providers and connectors are configured with.

use hubspec_contract::Secret;

use crate::Error;

/// Anyone can sign with the empty secret.
pub(crate) fn check_secret(secret: &Secret) -> Result<(), Error> {
    if secret.key().is_empty() {
        Err(Error::configuration("the secret is empty"))
    } else {
        Ok(())
    }
}

/// Whether a signed value reaches the other side of a header unchanged: servers trim the spaces around it.
pub(crate) fn survives_a_header(value: &str) -> bool {
    value.trim() == value && !value.contains(char::is_control)
}
