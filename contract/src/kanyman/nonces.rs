//! The memory that makes a v2 nonce single-use.

use std::collections::{HashSet, VecDeque};
use std::time::Duration;

use sha2::{Digest, Sha256};

use crate::kanyman::v2::Rejection;
use crate::timestamp::WINDOW;

/// The nonces of requests that could still be replayed.
///
/// When it is full it rejects new requests. Forgetting a nonce early would let a replay through.
#[derive(Debug)]
pub struct Nonces {
    capacity: usize,
    used: HashSet<Fingerprint>,
    /// Oldest first, with the second after which each may be forgotten.
    expiries: VecDeque<(u64, Fingerprint)>,
}

/// A nonce's length is the sender's choice; its share of our memory is not.
type Fingerprint = [u8; 16];

impl Nonces {
    /// An empty store that holds at most `capacity` nonces at a time.
    pub fn with_capacity(capacity: usize) -> Self {
        Self {
            capacity,
            used: HashSet::new(),
            expiries: VecDeque::new(),
        }
    }

    /// Uses up the nonce of a request that has verified at `now` (the time since the epoch).
    pub fn spend(&mut self, nonce: &str, now: Duration) -> Result<(), Rejection> {
        while let Some(&(_, expired)) = self
            .expiries
            .front()
            .filter(|(until, _)| *until < now.as_secs())
        {
            self.used.remove(&expired);
            self.expiries.pop_front();
        }
        let digest = Sha256::digest(nonce);
        let fingerprint: Fingerprint = std::array::from_fn(|index| digest[index]);
        if self.used.contains(&fingerprint) {
            return Err(Rejection::NonceUsed);
        }
        if self.used.len() >= self.capacity {
            return Err(Rejection::Busy);
        }
        self.used.insert(fingerprint);
        // A request dated one window ahead stays fresh for two.
        self.expiries
            .push_back(((now + WINDOW * 2).as_secs(), fingerprint));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_nonce_is_remembered_while_its_request_can_be_fresh() {
        let mut nonces = Nonces::with_capacity(8);
        assert_eq!(nonces.spend("a", Duration::from_secs(1000)), Ok(()));
        assert_eq!(nonces.spend("b", Duration::from_secs(1000)), Ok(()));
        assert_eq!(
            nonces.spend("a", Duration::from_secs(1600)),
            Err(Rejection::NonceUsed)
        );
        assert_eq!(nonces.spend("a", Duration::from_secs(1601)), Ok(()));
    }

    #[test]
    fn a_full_store_rejects_rather_than_forgets() {
        let mut nonces = Nonces::with_capacity(1);
        assert_eq!(nonces.spend("a", Duration::from_secs(1000)), Ok(()));
        assert_eq!(
            nonces.spend("b", Duration::from_secs(1001)),
            Err(Rejection::Busy)
        );
        assert_eq!(
            nonces.spend("a", Duration::from_secs(1002)),
            Err(Rejection::NonceUsed)
        );
        assert_eq!(nonces.spend("b", Duration::from_secs(1601)), Ok(()));
    }
}
