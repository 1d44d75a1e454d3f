//! Puts a provider's own signature check, mistakes and all, in place of the mock's.

use hubspec_contract::Secret;
use hubspec_contract::bailing::call::{SIGNATURE_HEADER, TIMESTAMP_HEADER};
use hubspec_mock::MockResponse;

use super::built::is_catalog;
use crate::live::{Handler, SECRET, handler, set_header};
use crate::verifier::{Accepts, Check, Scheme};

/// Serves the requests that `accepts` lets through, and rejects the others with 401.
pub(super) fn verifier(accepts: Accepts) -> Handler {
    handler(move |mut request, site| {
        let prefix = if is_catalog(&request) {
            ""
        } else {
            site.prefix()
        };
        if !accepts(Check::from_request(Scheme::Call, &request, prefix)) {
            return MockResponse::error(401, "refused").into();
        }
        let now = hubspec_system::now().as_secs().to_string();
        set_header(&mut request, TIMESTAMP_HEADER, &now);
        let signature = request.call(prefix).sign(&Secret::new(SECRET));
        set_header(&mut request, SIGNATURE_HEADER, &signature);
        site.answer(request)
    })
}
