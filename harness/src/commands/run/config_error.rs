//! What is wrong with `hubspec.toml`, and where. No message quotes a value, which might be a secret in the wrong place.

use std::error::Error;
use std::ops::Range;

use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, Command};
use toml::Spanned;
use toml::de::{DeString, DeTable};

/// A mistake in the file.
pub(super) struct ConfigError {
    /// The byte at which it starts.
    pub at: usize,
    pub message: String,
    /// Whether the file may be right, and only a variable is missing.
    pub lacks_variable: bool,
}

impl ConfigError {
    pub(super) fn new(span: Range<usize>, message: impl Into<String>) -> Self {
        Self {
            at: span.start,
            message: message.into(),
            lacks_variable: false,
        }
    }

    pub(super) fn unknown_key(
        key: &Spanned<DeString>,
        known: impl Iterator<Item = String>,
    ) -> Self {
        let typed = key.get_ref();
        let nearest = nearest(typed, known);
        Self::new(
            key.span(),
            format!("unknown key `{typed}`; the nearest is `{nearest}`"),
        )
    }

    /// Puts clap's complaint in the terms of the file. `header` is where `table` starts.
    pub(super) fn rejected(
        error: &clap::Error,
        command: &Command,
        table: &DeTable,
        header: Range<usize>,
    ) -> Self {
        let named = |context| {
            let shown = error.get(context)?.to_string();
            let mut args = command.get_arguments();
            args.find(|arg| shown.starts_with(&arg.to_string()))
                .map(key_of)
        };
        let key = named(ContextKind::InvalidArg).unwrap_or_default();
        let valid_values = error.get(ContextKind::ValidValue).map(ToString::to_string);
        let reason = match (error.kind(), error.source(), valid_values) {
            (ErrorKind::MissingRequiredArgument, ..) => "is missing".to_owned(),
            (ErrorKind::ArgumentConflict, ..) => {
                let other = named(ContextKind::PriorArg).unwrap_or_default();
                format!("cannot go with `{other}`")
            }
            (_, Some(cause), _) => format!("is not valid: {cause}"),
            (_, _, Some(valid)) if !valid.is_empty() => format!("must be one of {valid}"),
            _ => "is not valid".to_owned(),
        };
        let typed = table.keys().find(|typed| *typed.get_ref() == key);
        Self::new(
            typed.map_or(header, Spanned::span),
            format!("`{key}` {reason}"),
        )
    }
}

/// The key under which the file gives `arg`.
pub(in crate::commands) fn key_of(arg: &Arg) -> String {
    match arg.get_long() {
        Some(long) => long.to_owned(),
        None => arg.get_id().as_str().replace('_', "-"),
    }
}

/// The one of `known` that `typed` is likeliest to mean.
pub(super) fn nearest(typed: &str, known: impl Iterator<Item = String>) -> String {
    let similarity =
        |known: &String| strsim::jaro_winkler(known, typed) + f64::from(known.contains(typed));
    known
        .max_by(|one, other| similarity(one).total_cmp(&similarity(other)))
        .unwrap_or_default()
}
