//! The changes of cases and of checks as one list.

use crate::{Change, Check, CheckChange, Kind, Outcome, Report, Shift};

/// A case or a check that differs from the earlier report.
pub(crate) struct ChangeView<'a> {
    pub shift: Shift,
    pub kind: Kind,
    pub target: &'a str,
    pub subject: ChangeSubject<'a>,
    /// Such as `pass → fail`.
    pub transition: String,
}

#[derive(Clone, Copy)]
pub(crate) enum ChangeSubject<'a> {
    /// The id of the case.
    Case(&'a str),
    /// The check, and the name of its tool.
    Check(Check, &'a str),
}

impl Report {
    /// The changes, ordered by shift. Within each shift, checks precede cases.
    pub(crate) fn list_changes(&self) -> Vec<ChangeView<'_>> {
        let checks = self.check_changes.iter().map(ChangeView::from_check);
        let cases = self.changes.iter().flatten().map(ChangeView::from_case);
        let mut changes: Vec<_> = checks.chain(cases).collect();
        changes.sort_by_key(|change| change.shift);
        changes
    }
}

impl<'a> ChangeView<'a> {
    /// The id of the case, or such as `authorization of order_get`.
    pub(crate) fn format_subject(&self) -> String {
        match self.subject {
            ChangeSubject::Case(id) => id.to_owned(),
            ChangeSubject::Check(check, tool) => format!("{} of {tool}", check.get_name()),
        }
    }

    fn from_case(change: &'a Change) -> Self {
        let format_outcome =
            |outcome: Option<Outcome>| outcome.map_or("absent".to_owned(), |it| it.to_string());
        let after = match format_outcome(change.after) {
            after if change.let_through => {
                format!("{after}, and the call now reaches the provider")
            }
            _ if change.before == change.after => "crash".to_owned(),
            after => after,
        };
        Self {
            shift: change.shift,
            kind: change.kind,
            target: &change.target,
            subject: ChangeSubject::Case(&change.id),
            transition: format!("{} → {after}", format_outcome(change.before)),
        }
    }

    fn from_check(change: &'a CheckChange) -> Self {
        Self {
            shift: change.shift,
            kind: Kind::Provider,
            target: &change.target,
            subject: ChangeSubject::Check(change.check, &change.tool),
            transition: format!("{} → {}", change.before.get_name(), change.after.get_name()),
        }
    }
}

/// The number of `changes` with each shift.
pub(crate) fn count_shifts(changes: &[ChangeView]) -> [(Shift, usize); 3] {
    [Shift::Broke, Shift::Fixed, Shift::Changed]
        .map(|shift| (shift, changes.iter().filter(|it| it.shift == shift).count()))
}

/// Such as `2 broke, 1 fixed, 0 changed`.
pub(crate) fn format_shift_counts(changes: &[ChangeView]) -> String {
    let counts = count_shifts(changes).map(|(shift, count)| format!("{count} {shift}"));
    counts.join(", ")
}
