//! The hash, the MAC and the comparison that every signature is built from.

use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

/// Lower-case hex SHA-256.
pub fn sha256_hex(bytes: &[u8]) -> String {
    lower_hex(&Sha256::digest(bytes).into())
}

/// HMAC-SHA256 of `message`.
pub fn hmac(key: &[u8], message: &[u8]) -> [u8; 32] {
    let mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    mac.chain_update(message).finalize().into_bytes().into()
}

/// Lower-case hex HMAC-SHA256.
pub fn hmac_hex(key: &[u8], message: &[u8]) -> String {
    lower_hex(&hmac(key, message))
}

/// Compares in a time that does not depend on where the two differ.
pub fn same(left: &str, right: &str) -> bool {
    left.as_bytes().ct_eq(right.as_bytes()).into()
}

/// `hex::encode` goes char by char, which costs more than the hash itself on a short request.
fn lower_hex(digest: &[u8; 32]) -> String {
    let mut text = vec![0; 64];
    hex::encode_to_slice(digest, &mut text).expect("32 bytes are 64 hex digits");
    String::from_utf8(text).expect("hex digits are ASCII")
}
