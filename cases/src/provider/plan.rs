//! Decides once which tools are called, and with which arguments. Nothing is ever sent to any other.

use std::collections::HashSet;

use bytes::Bytes;
use hubspec_contract::bailing::catalog::{
    AuthzProbe, Catalog, InvalidArguments, Tool, ToolRequest, placeholders,
};
use hubspec_wire::target_of;
use serde_json::{Map, Value};
use wildmatch::WildMatch;

use super::endpoint::{EndpointKind, TemplateBuilder, ToolEndpoint, is_read};
use super::options::{BadToolOption, Provider, ToolOptions};
use super::routes::Forbidden;
use super::verification;
use crate::lint;
use crate::setting::Setting;
use crate::signing::RequestMutation;

pub(super) struct CallPlan<'a> {
    pub provider: &'a Provider,
    pub catalog: &'a Catalog,
    pub catalog_bytes: Bytes,
    /// Every operation that is not a safe tool.
    pub forbidden: Forbidden<'a>,
    /// The authorization probe comes first.
    pub endpoints: Vec<ToolEndpoint<'a>>,
    /// The method and the path of a declared probe that is not called.
    pub unsafe_probe: Option<String>,
    /// Why BailingHub cannot load the catalog. It then calls no tool.
    pub load_error: Option<String>,
    /// The names of the endpoints that get the requests which a provider needs only once.
    pub in_depth: InDepth,
    /// For each tool of the catalog, why it is not called.
    exclusions: Vec<Option<Exclusion>>,
    builder: TemplateBuilder,
}

#[derive(Default)]
pub(super) struct InDepth {
    pub any: Option<String>,
    pub with_last_argument: Option<String>,
    pub with_body: Option<String>,
    pub read_count: usize,
}

/// Why a tool is not called, and the option that changes that. The reason does not name the tool, so that a report can group it.
type Exclusion = (String, Option<Setting>);

impl<'a> CallPlan<'a> {
    pub fn new(
        provider: &'a Provider,
        catalog: &'a Catalog,
        catalog_bytes: Bytes,
        clock_offset: i64,
    ) -> Result<Self, BadToolOption> {
        let options = &provider.tools;
        check_names(options, catalog)?;
        let is_safe = |tool: &&Tool| tool.is_safe() && !options.skipped.contains(&tool.name);
        let safe: HashSet<_> = catalog
            .tools()
            .iter()
            .filter(is_safe)
            .map(|it| (it.method, &*it.path))
            .collect();
        let operations = catalog.operations().map(|it| (it.method, it.path()));
        let mut plan = Self {
            provider,
            catalog,
            catalog_bytes,
            forbidden: Forbidden::new(operations.filter(|it| !safe.contains(it))),
            endpoints: Vec::new(),
            unsafe_probe: None,
            load_error: None,
            in_depth: InDepth::default(),
            exclusions: Vec::new(),
            builder: TemplateBuilder::new(provider, clock_offset),
        };
        let probe_tools = plan.add_probe();
        for (index, tool) in catalog.tools().iter().enumerate() {
            let exclusion = match probe_tools.iter().any(|it| std::ptr::eq(*it, tool)) {
                true => {
                    plan.endpoints[0].tool_indices.push(index);
                    Ok(())
                }
                false => plan
                    .build_endpoint(tool, index)?
                    .map(|endpoint| plan.endpoints.push(endpoint)),
            };
            plan.exclusions.push(exclusion.err());
        }
        let mut names = HashSet::new();
        for (index, endpoint) in plan.endpoints.iter_mut().enumerate() {
            if !names.insert(endpoint.name.clone()) {
                endpoint.name = format!("{}~{index}", endpoint.name);
            }
        }
        plan.in_depth = InDepth {
            any: plan.choose_endpoint(|_| true),
            with_last_argument: plan
                .choose_endpoint(|it| it.path.trim_end_matches('/').ends_with('}')),
            with_body: plan.choose_endpoint(|it| !it.template.request.body.is_empty()),
            read_count: plan
                .endpoints
                .iter()
                .filter(|it| matches!(it.kind, EndpointKind::Read(_)))
                .count(),
        };
        Ok(plan)
    }

    /// Each tool as a report lists it before any call. `reason` stands for those that the plan calls.
    pub fn summarize_tools(&self, reason: &str, calls_nothing: bool) -> Vec<hubspec_reports::Tool> {
        let mut summaries = lint::tool_summaries(self.catalog);
        for ((summary, tool), exclusion) in summaries
            .iter_mut()
            .zip(self.catalog.tools())
            .zip(&self.exclusions)
        {
            let (reason, setting) = exclusion
                .as_ref()
                .map_or((reason, None), |(reason, setting)| {
                    (reason, setting.as_ref())
                });
            verification::mark_not_called(summary, tool, reason, setting);
            summary.not_called = (calls_nothing || exclusion.is_some()).then(|| reason.to_owned());
            if let Some(error) = &self.load_error {
                summary.real_hub_gets = Some(false);
                summary.lost_because = Some(format!(
                    "the whole catalog is lost: the hub would get {error}"
                ));
            }
        }
        summaries
    }

    /// The mutation that sends `request` in place of the endpoint's own, unless it could reach another operation.
    pub fn build_variant(
        &self,
        endpoint: &ToolEndpoint<'_>,
        request: &ToolRequest,
    ) -> Option<RequestMutation> {
        let tool = endpoint.get_tool()?;
        let request = self
            .builder
            .build_tool_template(tool, request, false)?
            .request;
        let target = target_of(&request.url).strip_prefix(&endpoint.template.prefix)?;
        let is_safe = self
            .forbidden
            .rival(tool.method, target, &tool.path)
            .is_none();
        is_safe.then(|| {
            RequestMutation::CORRECT.edited(move |template| template.request = request.clone())
        })
    }

    /// The first read that `fits`, or with no such read the first endpoint that does.
    fn choose_endpoint(&self, fits: fn(&ToolEndpoint<'_>) -> bool) -> Option<String> {
        let fitting = self.endpoints.iter().filter(|it| fits(it));
        fitting
            .min_by_key(|it| !matches!(it.kind, EndpointKind::Read(_)))
            .map(|it| it.name.clone())
    }

    /// Adds the authorization probe if it is safe, and gives the tools that are checked as the probe.
    fn add_probe(&mut self) -> Vec<&'a Tool> {
        let Some(probe) = self.catalog.authz_probe() else {
            return Vec::new();
        };
        let template = self.builder.build_probe_template(&probe);
        let Some(template) =
            template.filter(|_| is_safe_probe(self.catalog, &probe, &self.provider.tools))
        else {
            self.unsafe_probe = Some(format!("{} {}", probe.method, probe.path));
            return Vec::new();
        };
        self.endpoints.push(ToolEndpoint {
            name: "authz-probe".to_owned(),
            kind: EndpointKind::Probe,
            path: probe.path,
            args: Map::new(),
            has_generated_args: false,
            names_object: false,
            is_shared: false,
            template,
            tool_indices: Vec::new(),
        });
        if probe.reaches_unmarked_operation {
            Vec::new()
        } else {
            probe.tools
        }
    }

    /// The tool's endpoint, or why it is not called.
    fn build_endpoint(
        &self,
        tool: &'a Tool,
        index: usize,
    ) -> Result<Result<ToolEndpoint<'a>, Exclusion>, BadToolOption> {
        let options = &self.provider.tools;
        let exclude = |reason: &str, setting| Ok(Err((reason.to_owned(), setting)));
        let is_named = |globs: &[String]| {
            globs
                .iter()
                .any(|glob| WildMatch::new(glob).matches(&tool.name))
        };
        let (given, is_write) = (options.args.get(&tool.name), !is_read(tool));
        let mut args = given.cloned().unwrap_or_default();
        match find_danger(tool, options).or((tool.method != "GET").then_some("it is not a GET")) {
            Some(reason) if options.skipped.contains(&tool.name) => return exclude(reason, None),
            Some(reason) if !is_named(&options.allowed) => {
                return exclude(
                    &format!("{reason}. On a staging system, give `--allow-call` and `--args`"),
                    Some(Setting::AllowCall),
                );
            }
            Some(_) if tool.subject_required && options.subject.is_none() => {
                return exclude("it needs `--subject`", Some(Setting::Subject));
            }
            _ if is_write => {}
            _ => args = self.catalog.make_up_arguments(tool, &args),
        }
        let value = Value::Object(args.clone());
        // A schema that does not compile is a finding of its own, and generated arguments are only a best effort.
        let fits = match (given, is_write) {
            (None, false) => Ok(()),
            _ => match tool.decide(&value) {
                Err(InvalidArguments::BrokenTool(_)) if given.is_some() => Ok(()),
                decided => decided.map(drop),
            },
        };
        let request = match fits.and_then(|()| tool.request(&value)) {
            Ok(request) => request,
            Err(InvalidArguments::BrokenTool(why)) => {
                return exclude(
                    &format!("{why}. Correct the operation in the catalog"),
                    None,
                );
            }
            Err(invalid) if given.is_some() => {
                return Err(BadToolOption::Arguments(tool.name.clone(), invalid));
            }
            Err(_) => return exclude("it needs `--args`", Some(Setting::Args)),
        };
        if let Some(path) = self
            .forbidden
            .rival(tool.method, &request.target, &tool.path)
        {
            let reason = format!(
                "its request could reach {} {path}, which is not safe to call. Give other `--args`",
                tool.method
            );
            return exclude(&reason, Some(Setting::Args));
        }
        let Some(template) = self.builder.build_tool_template(tool, &request, is_write) else {
            return exclude(
                "its path makes no URL under the base URL. Correct its path, or `--base-url`",
                None,
            );
        };
        Ok(Ok(ToolEndpoint {
            name: tool.name.clone(),
            kind: if is_write {
                EndpointKind::Write(tool)
            } else {
                EndpointKind::Read(tool)
            },
            path: tool.path.clone(),
            has_generated_args: args.len() > given.map_or(0, Map::len),
            names_object: given
                .is_some_and(|given| placeholders(&tool.path).any(|name| given.contains_key(name))),
            is_shared: is_named(&options.shared),
            args,
            template,
            tool_indices: vec![index],
        }))
    }
}

fn check_names(options: &ToolOptions, catalog: &Catalog) -> Result<(), BadToolOption> {
    let known: HashSet<_> = catalog
        .operations()
        .map(|operation| operation.name())
        .collect();
    let with_args = options.args.keys().map(|name| ("--args", name));
    let skipped = options.skipped.iter().map(|name| ("--skip-tool", name));
    let unknown = with_args
        .chain(skipped)
        .find(|(_, name)| !known.contains(name.as_str()));
    let fits_none = |(_, glob): &(_, &String)| {
        let glob = WildMatch::new(glob);
        !catalog.tools().iter().any(|tool| glob.matches(&tool.name))
    };
    let allowed = options.allowed.iter().map(|glob| ("--allow-call", glob));
    let unmatched = allowed
        .chain(options.shared.iter().map(|glob| ("--shared-tool", glob)))
        .find(fits_none);
    match unknown.or(unmatched) {
        Some((option, name)) => Err(BadToolOption::UnknownTool(option, name.clone())),
        None => Ok(()),
    }
}

/// Why the user excluded a call, or why it could change something.
fn find_danger(tool: &Tool, options: &ToolOptions) -> Option<&'static str> {
    let is_skipped = options.skipped.contains(&tool.name);
    is_skipped
        .then_some("--skip-tool names it")
        .or(tool.danger())
}

/// A declaration that points at a business write does not make that write a probe.
fn is_safe_probe(catalog: &Catalog, probe: &AuthzProbe<'_>, options: &ToolOptions) -> bool {
    let reached = catalog.operations_reached(probe.method, &probe.path);
    let declared = reached.filter(|operation| operation.declaration().is_some());
    let reaches_withheld_tool =
        probe.reaches_unmarked_operation && declared.count() > probe.tools.len();
    // A POST that is a tool is unsafe unless it is itself marked as the probe.
    let reaches_post_tool =
        probe.reaches_unmarked_operation && probe.method != "GET" && !probe.tools.is_empty();
    !reaches_withheld_tool
        && !reaches_post_tool
        && probe
            .tools
            .iter()
            .all(|tool| find_danger(tool, options).is_none())
}
