//! Where a live check learns which cases are selected, and leaves its results.

use hubspec_reports::{CaseResult, Target};

use crate::setting::Setting;
use crate::{CaseInfo, CheckResult, Rule, Verdict};

/// Takes the results of a live check as they come, so that an interrupted run still has them.
pub trait Recorder: Sync {
    /// Whether the user's filters take this case.
    fn selects(&self, case: &CaseInfo) -> bool;

    /// Keeps a finished result.
    fn record(&self, result: CaseResult);

    /// Keeps those of a file's results that the user's filters take.
    fn record_selected(&self, results: Vec<CaseResult>);

    /// Changes what is known of the target, such as its tools.
    fn describe(&self, change: &mut dyn FnMut(&mut Target));
}

/// The results of one endpoint.
pub(crate) struct Results<'a> {
    recorder: &'a dyn Recorder,
    /// It ends the id of each case, where a target has several endpoints of one kind.
    endpoint_name: Option<&'a str>,
    /// Each result, with the option that would settle it.
    list: Vec<(CaseResult, Option<Setting>)>,
    /// Whether the filters left a case out.
    pub is_filtered: bool,
}

impl<'a> Results<'a> {
    pub fn new(recorder: &'a dyn Recorder, endpoint_name: Option<&'a str>) -> Self {
        Self {
            recorder,
            endpoint_name,
            list: Vec::new(),
            is_filtered: false,
        }
    }

    pub fn selects(&self, rule: &'static Rule, name: &str) -> bool {
        self.recorder.selects(&self.info(rule, name))
    }

    /// Whether the filters take any of these cases.
    pub fn selects_any(&self, cases: &[CaseInfo]) -> bool {
        cases
            .iter()
            .any(|case| self.selects(case.rule, &case.id[case.rule.id.len() + 1..]))
    }

    /// Adds the result of a case, if the filters take it.
    pub fn add(&mut self, rule: &'static Rule, name: &str, evaluated: CheckResult) {
        self.add_case(self.info(rule, name), evaluated);
    }

    pub fn add_case(&mut self, case: CaseInfo, evaluated: CheckResult) {
        let (Ok(mut verdict) | Err(mut verdict)) = evaluated;
        let setting = verdict.take_setting();
        match self.recorder.selects(&case) {
            true => self.list.push((case.result(verdict), setting)),
            false => self.is_filtered = true,
        }
    }

    /// Adds one verdict for each of these rules as a whole.
    pub fn add_whole_rules(&mut self, rules: &[&'static Rule], verdict: &Verdict) {
        for rule in rules {
            self.add_case(CaseInfo::whole_rule(rule), Ok(verdict.clone()));
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &(CaseResult, Option<Setting>)> {
        self.list.iter()
    }

    /// Gives the result with this id its cell in the probe table.
    pub fn set_grid_cell(&mut self, id: &str, cell: hubspec_reports::GridCell) {
        if let Some((result, _)) = self.list.iter_mut().find(|(result, _)| result.id == id) {
            result.grid = Some(cell.into());
        }
    }

    /// Hands the results to the recorder.
    pub fn record(self) {
        self.list
            .into_iter()
            .for_each(|(result, _)| self.recorder.record(result));
    }

    fn info(&self, rule: &'static Rule, name: &str) -> CaseInfo {
        match self.endpoint_name {
            Some(endpoint) => CaseInfo::new(rule, &format!("{name}/{endpoint}")),
            None => CaseInfo::new(rule, name),
        }
    }
}
