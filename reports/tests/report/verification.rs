//! The four checks of each tool: the certificate, the table, the next steps, merging and comparing.

use hubspec_reports::CheckStatus::{Failed, NotApplicable, Unverified, Verified};
use hubspec_reports::Outcome::{Pass, Skip};
use hubspec_reports::{
    CaseResult, Check, CheckDetail, CheckStatus, Criteria, Format, Report, Run, Shift, Tool,
};
use serde_json::json;

use crate::{FORMATS, case, content, rendered, report, target, terminal, tool};

const REASON: &str = "Two subjects got the same rows.";
const TABLE_FORMATS: [Format; 4] = [
    Format::Terminal { verbose: false },
    Format::Html,
    Format::Markdown,
    Format::Junit,
];

/// A tool whose other checks are verified or do not apply.
pub fn build_tool(name: &str, authorization: CheckStatus) -> Tool {
    let mut tool = tool(name, true);
    tool.verification.as_mut().unwrap().authorization = authorization;
    if authorization > Verified {
        tool.verification_details.push(CheckDetail {
            check: Check::Authorization,
            reason: REASON.into(),
            case: Some(format!("call.isolates-subjects/other/{name}")),
            setting: (authorization == Unverified).then(|| format!("shared-tool = [\"{name}\"]")),
        });
    }
    tool
}

fn build_report(tools: Vec<Tool>) -> Report {
    let mut report = report(&[("a/b", Pass)]);
    report.targets[0].tools = tools;
    report.evaluate();
    report
}

#[test]
fn a_certificate_needs_every_tool_verified_and_loaded() {
    let lost = Tool {
        real_hub_gets: Some(false),
        ..build_tool("b", Verified)
    };
    let without_verification = Tool {
        verification: None,
        ..build_tool("b", Verified)
    };
    let certified = "Certified for bailing. 2 of 2 tools verified.";
    let unverified =
        "Not certified: a certificate needs every tool verified. 1 of 2 tools verified.";
    for (second, verified_count, claim) in [
        (build_tool("b", Verified), 2, certified),
        (build_tool("b", NotApplicable), 2, certified),
        (build_tool("b", Unverified), 1, unverified),
        (build_tool("b", Failed), 1, unverified),
        (without_verification, 1, unverified),
        (
            lost,
            2,
            "Not certified: a certificate needs BailingHub to load every tool. 2 of 2 tools verified. \
             BailingHub would lose 1 of 2 tools.",
        ),
    ] {
        let report = build_report(vec![build_tool("a", Verified), second]);
        assert_eq!(report.headline(), format!("PASSED: 1 pass. {claim}"));
        let json = serde_json::to_value(&report).unwrap();
        assert_eq!(json["format"], 1);
        assert_eq!(json["certified"], claim == certified);
        assert_eq!(
            json["targets"][0]["coverage"],
            json!({"tools": 2, "checked": 2, "verified": verified_count})
        );
    }
}

#[test]
fn a_report_from_before_verification_keeps_its_certificate_and_wording() {
    let mut old = build_report(vec![Tool {
        verification: None,
        real_hub_gets: Some(false),
        ..tool("a", true)
    }]);
    old.targets[0].criteria = Criteria::Proven;
    let old = Report::from_json(&rendered(&old, Format::Json)).unwrap();
    let old = Report::merge(vec![old]).unwrap();
    assert_eq!(
        old.headline(),
        "PASSED: 1 pass. Certified for bailing. 1 of 1 tool checked. BailingHub would lose 1 of 1 tool."
    );
    assert!(!rendered(&old, Format::Json).contains("verified"));

    let new = Report::new(Run::default(), vec![target("new", &[("a/b", Pass)])]);
    let headline = Report::merge(vec![old, new]).unwrap().headline();
    assert!(headline.contains("1 of 1 tool verified, 1 of 1 tool checked."));
}

#[test]
fn equal_reasons_are_one_step_with_one_array() {
    let tools = ["a", "b"].map(|name| build_tool(name, Unverified));
    let mut report = build_report(tools.into());
    report.targets[0].results.push(CaseResult {
        message: "the message of the skip".into(),
        caveat: Some("the caveat of the skip".into()),
        withholds_certificate: true,
        ..case("call.isolates-subjects/other/a", Skip)
    });
    for format in TABLE_FORMATS {
        let text = content(&report, format);
        assert!(text.contains("authorization of a and b"), "{text}");
        assert_eq!(text.matches(REASON).count(), 1, "{text}");
        assert_eq!(text.matches("shared-tool").count(), 1, "{text}");
        assert!(!text.contains("the caveat of the skip"), "{text}");
    }
    let text = terminal(&report);
    assert!(text.contains(r#"  shared-tool = ["a", "b"]"#), "{text}");
    assert!(!text.contains("of the skip"), "{text}");
    for (name, format) in FORMATS.into_iter().filter(|(name, _)| *name != "json") {
        let text = content(&report, format);
        assert!(text.contains("0 of 2 tools verified"), "{name}");
    }
}

#[test]
fn columns_are_aligned_by_display_width() {
    let tools = ["查询订单", "order_list"].map(|name| build_tool(name, Verified));
    let text = terminal(&build_report(tools.into()));
    assert!(
        text.contains("\n  查询订单    GET /orders  verified"),
        "{text}"
    );
    assert!(text.contains("\n  order_list  GET /orders  verified"));
}

#[test]
fn a_large_run_lists_its_failed_tool_within_a_bounded_size() {
    let build_provider = |index: usize, tool_count: usize| {
        let mut provider = target(&format!("shop{index}"), &[("a/b", Pass)]);
        let names = (0..tool_count).map(|number| format!("tool_{index}_{number}"));
        provider.tools = names.map(|it| build_tool(&it, Unverified)).collect();
        for tool in provider.tools.iter_mut().step_by(2) {
            tool.verification_details[0].reason = format!("Reason {}.", tool.name);
        }
        provider
    };
    for (provider_count, tool_count) in [(1, 5000), (1000, 5)] {
        let providers = (0..provider_count).map(|index| build_provider(index, tool_count));
        let mut report = Report::new(Run::default(), providers.collect());
        let tools = &mut report.targets[provider_count - 1].tools;
        tools.push(build_tool("leaking", Failed));
        let (text, markdown) = (terminal(&report), rendered(&report, Format::Markdown));
        assert!(text.lines().count() < provider_count + 120, "{text}");
        assert!(markdown.len() < 20_000, "{markdown}");
        for text in [text, markdown] {
            assert!(text.contains("authorization of leaking"), "{text}");
            assert!(text.contains("Not listed: 4971 tools, 0 of them verified."));
            assert!(!text.contains("tool_1_1\","), "{text}");
        }
    }
}

#[test]
fn merging_keeps_the_evidence_of_each_run() {
    let filtered_out = || {
        let mut tool = build_tool("a", Unverified);
        tool.verification_details[0].case = None;
        tool
    };
    for (one, other, expected) in [
        (build_tool("a", Verified), build_tool("a", Failed), Failed),
        (filtered_out(), build_tool("a", Failed), Failed),
        (filtered_out(), build_tool("a", Verified), Verified),
        (
            build_tool("a", Unverified),
            build_tool("a", Verified),
            Unverified,
        ),
    ] {
        for tools in [[one.clone(), other.clone()], [other, one]] {
            let mut reports = tools.map(|tool| build_report(vec![tool]));
            reports[1].targets[0].results[0].id = "a/c".into();
            let merged = Report::merge(reports.into()).unwrap();
            assert_eq!(merged.targets[0].tools, [build_tool("a", expected)]);
            assert_eq!(merged.certified, expected == Verified);
        }
    }
}

#[test]
fn a_comparison_shows_a_check_whose_status_changed() {
    for (before, after, expected) in [
        (Verified, Failed, Some(Shift::Broke)),
        (Failed, Verified, Some(Shift::Fixed)),
        (Verified, Unverified, Some(Shift::Changed)),
        (Unverified, Failed, Some(Shift::Changed)),
        (Failed, NotApplicable, Some(Shift::Changed)),
        (Failed, Failed, None),
    ] {
        let mut new = build_report(vec![build_tool("a", after)]);
        new.compare_to(&build_report(vec![build_tool("a", before)]), "old.json");
        assert_eq!(new.check_changes.first().map(|it| it.shift), expected);
        if expected == Some(Shift::Broke) {
            for format in &TABLE_FORMATS[..3] {
                let text = content(&new, *format);
                assert!(text.contains("1 broke") && text.contains("verified → failed"));
            }
        }
    }
}
