//! Reads a target's state, and tells an effect from a change that happens anyway.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::{BoxFuture, join_all};
use tokio::time::{Instant, sleep, sleep_until};

use super::body::Body;
use super::body::changes::{Difference, VolatilePaths};
use super::control::repeat_until;
use super::diagnose::symptoms;
use super::endpoint::Endpoint;
use super::observed::Observed;
use crate::Verdict;
use crate::setting::Setting;
use crate::signing::RequestMutation;

/// Runs `--state-command`, and gives its output or the reason why it failed.
pub type StateCommand = Arc<dyn Fn() -> BoxFuture<'static, Result<Vec<u8>, String>> + Send + Sync>;

/// Long enough for a clock with whole seconds to advance.
const MIN_IDLE_INTERVAL: Duration = Duration::from_millis(1100);
const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// How long a write that got a 202 has to take effect.
const MAX_POLL_DURATION: Duration = Duration::from_secs(10);
/// How often a read is repeated when it stops returning a 2xx.
const MAX_REPEATS: usize = 2;

pub(crate) enum StateSource<'a> {
    Command(&'a StateCommand),
    /// A read of the subject, and whether `--shared-tool` names it.
    Read(Box<Endpoint<'a>>, bool),
}

pub(crate) struct State<'a> {
    sources: Vec<(StateSource<'a>, VolatilePaths)>,
    /// One for each source.
    snapshots: Vec<Snapshot>,
    read_at: Instant,
}

#[derive(Clone)]
struct Snapshot {
    bytes: Bytes,
    body: Arc<Body>,
}

/// How the state differs from its previous read.
#[derive(Clone, Copy, Default)]
pub(crate) struct StateChange {
    pub difference: Difference,
    /// Whether the change is in a read that `--shared-tool` does not name.
    pub is_in_private_read: bool,
    /// The state also changed in an idle interval, so the change proves nothing.
    pub is_noise: bool,
}

impl<'a> State<'a> {
    pub async fn read(sources: Vec<StateSource<'a>>) -> Result<Self, Verdict> {
        let sources = sources
            .into_iter()
            .map(|it| (it, VolatilePaths::default()))
            .collect();
        let mut state = Self {
            sources,
            snapshots: Vec::new(),
            read_at: Instant::now(),
        };
        state.advance().await?;
        Ok(state)
    }

    /// Reads the state twice, more than a second apart. What differs is ignored from then on.
    pub async fn read_stable(sources: Vec<StateSource<'a>>) -> Result<Self, Verdict> {
        let mut state = Self::read(sources).await?;
        if !state.sources.is_empty() {
            state.learn_volatile_paths(MIN_IDLE_INTERVAL).await?;
        }
        Ok(state)
    }

    /// Whether there is neither a read nor a command to show a change.
    pub fn is_empty(&self) -> bool {
        self.sources.is_empty()
    }

    /// Whether one of the subject's reads has a field that `fits`.
    pub fn has_field(&self, fits: impl Fn(&super::body::Field) -> bool) -> bool {
        let reads = self
            .sources
            .iter()
            .zip(&self.snapshots)
            .filter(|((source, _), _)| matches!(source, StateSource::Read(..)));
        reads
            .flat_map(|(_, snapshot)| &snapshot.body.fields)
            .any(fits)
    }

    /// Reads the state after requests that must not change it. A change is followed by an idle interval of the same length.
    pub async fn detect_change(&mut self, arguments: &[String]) -> Result<StateChange, Verdict> {
        let started = self.read_at;
        let before = self.advance().await?;
        let change = self.diff(&before, &self.snapshots, arguments);
        if !change.difference.has_change {
            return Ok(change);
        }
        let after = self.snapshots.clone();
        let is_noise = self
            .learn_volatile_paths(started.elapsed().max(MIN_IDLE_INTERVAL))
            .await?;
        let change = self.diff(&before, &after, arguments);
        Ok(StateChange {
            is_noise: is_noise && change.difference.has_change,
            ..change
        })
    }

    /// Reads the state after a correct write. If that `is_deferred`, polls until the state has changed and is stable.
    pub async fn read_effect(
        &mut self,
        arguments: &[String],
        is_deferred: bool,
    ) -> Result<StateChange, Verdict> {
        let (before, started) = (self.advance().await?, Instant::now());
        let has_changed = |state: &Self, before| {
            state
                .diff(before, &state.snapshots, arguments)
                .difference
                .has_change
        };
        // A replica or a cache may lag behind any write for a moment.
        let max_duration = if is_deferred {
            MAX_POLL_DURATION
        } else {
            POLL_INTERVAL * 2
        };
        let mut is_stable = self.sources.is_empty() || !is_deferred && has_changed(self, &before);
        while !is_stable && started.elapsed() < max_duration {
            sleep(POLL_INTERVAL).await;
            let previous = self.advance().await?;
            is_stable = has_changed(self, &before)
                && !self
                    .diff(&previous, &self.snapshots, arguments)
                    .difference
                    .has_change;
        }
        Ok(self.diff(&before, &self.snapshots, arguments))
    }

    /// Gives whether anything changed in the `interval` that was not known to be volatile.
    async fn learn_volatile_paths(&mut self, interval: Duration) -> Result<bool, Verdict> {
        sleep_until(self.read_at + interval).await;
        let before = self.advance().await?;
        let has_change = self
            .diff(&before, &self.snapshots, &[])
            .difference
            .has_change;
        for (((_, volatile), before), after) in
            self.sources.iter_mut().zip(&before).zip(&self.snapshots)
        {
            if before.bytes != after.bytes {
                volatile.learn(&before.body, &after.body);
            }
        }
        Ok(has_change)
    }

    /// Reads every source, and gives the snapshots that this replaces.
    async fn advance(&mut self) -> Result<Vec<Snapshot>, Verdict> {
        let mut reads = Vec::new();
        for (index, (source, _)) in self.sources.iter().enumerate() {
            reads.push(Box::pin(source.read(self.snapshots.get(index))));
        }
        let snapshots = join_all(reads)
            .await
            .into_iter()
            .collect::<Result<_, _>>()?;
        self.read_at = Instant::now();
        Ok(std::mem::replace(&mut self.snapshots, snapshots))
    }

    fn diff(&self, before: &[Snapshot], after: &[Snapshot], arguments: &[String]) -> StateChange {
        let mut change = StateChange::default();
        for (((source, volatile), before), after) in self.sources.iter().zip(before).zip(after) {
            if before.bytes != after.bytes {
                let (all, own) = (
                    &mut change.difference,
                    volatile.diff(&before.body, &after.body, arguments),
                );
                all.has_change |= own.has_change;
                all.has_new_record |= own.has_new_record;
                all.has_duplicate |= own.has_duplicate;
                all.has_doubled_number |= own.has_doubled_number;
                change.is_in_private_read |=
                    own.has_change && matches!(source, StateSource::Read(_, false));
            }
        }
        change
    }
}

impl StateSource<'_> {
    async fn read(&self, previous: Option<&Snapshot>) -> Result<Snapshot, Verdict> {
        let bytes = match self {
            Self::Command(command) => command()
                .await
                .map_err(|reason| Verdict::error(format!("--state-command {reason}")))?
                .into(),
            Self::Read(endpoint, _) => read_endpoint(endpoint).await?,
        };
        Ok(match previous {
            Some(previous) if previous.bytes == bytes => previous.clone(),
            _ => Snapshot {
                body: Body::parse(&bytes, "").into(),
                bytes,
            },
        })
    }
}

impl StateChange {
    /// Whether the state changed, and stayed the same in the idle interval.
    pub fn is_proven(self) -> bool {
        self.difference.has_change && !self.is_noise
    }

    /// `Err` is the unverified verdict on a change that also occurs with no request.
    pub fn require_stable(self) -> Result<Self, Verdict> {
        let reason = "the state also changes while hubspec sends nothing. Give a `--state-command` and reads that show only the test data";
        match self.is_noise {
            true => Err(Verdict::unverified(reason).settled_by(Setting::StateCommand)),
            false => Ok(self),
        }
    }
}

/// The body of a 2xx. A write may have removed the object, and the state is then the status of the rejection.
async fn read_endpoint(endpoint: &Endpoint<'_>) -> Result<Bytes, Verdict> {
    let is_whole =
        |it: &Observed| it.is_success() && it.response().is_some_and(|it| it.incomplete.is_none());
    let is_final = |it: &Observed| is_whole(it) || matches!(it.status(), Some(404 | 410));
    let first = endpoint.send_control(&RequestMutation::CORRECT).await?;
    let observed = repeat_until(
        endpoint,
        &RequestMutation::CORRECT,
        first,
        MAX_REPEATS,
        is_final,
    )
    .await?;
    match observed.response() {
        Some(response) if is_whole(&observed) => Ok(response.body.clone()),
        Some(response) if observed.is_rejection() => Ok(response.status.to_string().into()),
        _ => Err(symptoms::interruption(&observed)),
    }
}
