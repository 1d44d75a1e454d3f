//! Adds a cause and a fix to an outcome. The guesses here may withhold verification, and never decide a failure.

pub(crate) mod advice;
pub(crate) mod page;
pub(crate) mod symptoms;
pub(crate) mod words;
