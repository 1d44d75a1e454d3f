//! Which operations a request may end up at.

use std::collections::HashMap;

use percent_encoding::percent_decode_str;

use super::placeholders;

/// A path as routers see it. They differ on case, encoding and extra slashes, so none of those counts.
#[derive(Clone, Debug)]
pub(super) struct Route(Vec<Segment>);

#[derive(Clone, Debug)]
struct Segment {
    text: String,
    has_placeholder: bool,
}

/// The routes of a catalog's operations, indexed by segment so that a look-up does not scan all of them.
#[derive(Clone, Debug)]
pub(super) struct RouteIndex {
    routes: Vec<Route>,
    /// Indexes into `routes`, keyed by segment count, segment index, and literal text (`None` for a placeholder).
    by_segment: HashMap<(usize, usize, Option<String>), Vec<usize>>,
}

impl RouteIndex {
    pub fn new(routes: Vec<Route>) -> Self {
        let mut by_segment = HashMap::<_, Vec<_>>::new();
        for (route_index, Route(segments)) in routes.iter().enumerate() {
            for (index, segment) in segments.iter().enumerate() {
                let text = (!segment.has_placeholder).then(|| segment.text.clone());
                by_segment
                    .entry((segments.len(), index, text))
                    .or_default()
                    .push(route_index);
            }
        }
        Self { routes, by_segment }
    }

    /// The indexes, in ascending order, of the routes that a request to `sent` may reach.
    pub fn find_reached(&self, sent: &Route) -> Vec<usize> {
        let mut indexes = match self.get_candidates(sent) {
            Some(candidates) => candidates.concat(),
            None => (0..self.routes.len()).collect(),
        };
        indexes.retain(|&index| sent.may_reach(&self.routes[index]));
        indexes.sort_unstable();
        indexes
    }

    /// Whether an argument that turned the path `template` into `sent` equals a literal segment of a matching route.
    pub fn has_literal_collision(&self, sent: &Route, template: &Route) -> bool {
        let candidates = self.get_candidates(sent).unwrap_or_default();
        let segments = sent.0.iter().zip(&template.0).enumerate();
        let mut filled = segments
            .filter(|(_, (sent, template))| template.has_placeholder && !sent.has_placeholder);
        filled.any(|(index, (segment, _))| {
            let with_literal = [self.get_routes(sent, index, Some(&segment.text)), &[]];
            let shorter = std::cmp::min_by_key(with_literal, candidates, count_candidates);
            let mut routes = shorter
                .into_iter()
                .flatten()
                .map(|&index| &self.routes[index]);
            routes.any(|other| sent.spells_literal(template, other))
        })
    }

    /// The routes that match the most selective literal segment of `sent`. `None` if it has no literal segment.
    fn get_candidates(&self, sent: &Route) -> Option<[&[usize]; 2]> {
        let literals = sent
            .0
            .iter()
            .enumerate()
            .filter(|(_, segment)| !segment.has_placeholder);
        literals
            .map(|(index, segment)| {
                [Some(&*segment.text), None].map(|text| self.get_routes(sent, index, text))
            })
            .min_by_key(count_candidates)
    }

    fn get_routes(&self, sent: &Route, index: usize, text: Option<&str>) -> &[usize] {
        let key = (sent.0.len(), index, text.map(str::to_owned));
        self.by_segment.get(&key).map_or(&[], Vec::as_slice)
    }
}

fn count_candidates([literal, templated]: &[&[usize]; 2]) -> usize {
    literal.len() + templated.len()
}

impl Route {
    /// `target` is a request's path and query, or an operation's path with its placeholders.
    pub fn new(target: &str) -> Self {
        let path = target.split('?').next().unwrap_or_default();
        let path = percent_decode_str(path).decode_utf8_lossy();
        let segments = path.split('/').filter(|segment| !segment.is_empty());
        let segment = |text: &str| Segment {
            text: text.to_lowercase(),
            has_placeholder: placeholders(text).next().is_some(),
        };
        Self(segments.map(segment).collect())
    }

    /// Whether some router could send a request with this path to an operation with the path `declared`.
    pub fn may_reach(&self, declared: &Self) -> bool {
        let fits = |(sent, declared): (&Segment, &Segment)| {
            declared.has_placeholder || declared.text == sent.text
        };
        self.0.len() == declared.0.len() && self.0.iter().zip(&declared.0).all(fits)
    }

    /// Whether an argument that turned the path `own` into this one spells a literal segment of `other`.
    /// This path may still hold other placeholders, which could become anything.
    fn spells_literal(&self, own: &Self, other: &Self) -> bool {
        let pairs = || self.0.iter().zip(&other.0);
        let may_meet = |(sent, other): (&Segment, &Segment)| {
            sent.has_placeholder || other.has_placeholder || sent.text == other.text
        };
        let is_spelt = |((sent, other), own): ((&Segment, &Segment), &Segment)| {
            own.has_placeholder && !other.has_placeholder && sent.text == other.text
        };
        self.0.len() == other.0.len() && pairs().all(may_meet) && pairs().zip(&own.0).any(is_spelt)
    }
}
