//! Parses and checks the query of a subscription, which is run on new mail day after day.

use jiff::{Timestamp, ZonedDateTime};
use strum::VariantNames;

use super::lexer::{self, Token};
use super::{Attribute, Filter, NamePattern, Node, Note, Query, QueryError, Role, dates};
use crate::change::Status;
use crate::record::Kind;

impl Query {
    /// Like [`Self::parse`], but dates that move with the clock set no limit. All mail is
    /// `yesterday`'s at some time, though seldom just when it is tested.
    pub fn parse_for_subscription(text: &str, now: &ZonedDateTime) -> Result<Self, QueryError> {
        let (mut fixed, mut notes) = (text.to_owned(), Vec::new());
        for (token, span) in lexer::lex(text)?.into_iter().rev() {
            let Token::Term { qualifier: Some("date"), value, .. } = token else { continue };
            let periods = value.split(',').map(|period| dates::without_moving_ends(period, now));
            let periods = periods.collect::<Result<Vec<_>, _>>();
            let periods =
                periods.map_err(|why| QueryError::new(text, span.clone(), why))?.join(",");
            if periods != value {
                fixed.replace_range(span, &format!("date:{periods}"));
                notes.push(Note::new(format!(
                    "The moving date in date:{value} is ignored: a digest has all that is new."
                )));
            }
        }
        let mut query = Self::parse(&fixed, now)?;
        query.notes.extend(notes);
        Ok(query)
    }

    /// Fails, and says why, if `text` is faulty or can find no mail from `start` on.
    pub fn check_for_subscription(text: &str, start: &ZonedDateTime) -> Result<(), QueryError> {
        // A fault is shown in the text as it was typed.
        Self::parse(text, start)?;
        let root = Self::parse_for_subscription(text, start)?.root;
        let is_possible =
            |from| Combination::all(from).any(|case| case.meets(&root) != Some(false));
        // A change of long ago may yet be reverted.
        let can_change = |filter: &Filter| match filter {
            Filter::Value(attribute, _) => matches!(attribute, Attribute::Is | Attribute::Status),
            Filter::Person(role, _) => matches!(role, Role::Waiting | Role::Mentioned),
            _ => matches!(filter, Filter::Release(..) | Filter::Idle { .. }),
        };
        let may_turn = root.wanted().into_iter().filter_map(Node::filter).any(can_change);
        let why = if !is_possible(Timestamp::MIN) {
            "nothing can match all its terms at once"
        } else if !may_turn && !is_possible(start.timestamp()) {
            "its dates are over, and a digest has only new mail"
        } else {
            return Ok(());
        };
        Err(QueryError::new("", 0..0, format!("this query would never send anything: {why}")))
    }
}

/// One combination of the attributes that a record has exactly one of. A query that is false for
/// every combination can never match.
struct Combination {
    kind: &'static str,
    status: &'static str,
    author_kind: &'static str,
    /// It is dated at this time or later.
    from: Timestamp,
}

impl Combination {
    fn all(from: Timestamp) -> impl Iterator<Item = Self> {
        let statuses = || Status::VARIANTS.iter().chain(&["none"]);
        let pairs = Kind::VARIANTS.iter().flat_map(move |kind| statuses().map(move |s| (kind, s)));
        pairs.flat_map(move |(kind, status)| {
            ["human", "generated"].map(|author_kind| Self { kind, status, author_kind, from })
        })
    }

    /// Whether `node` matches. None if that depends on other attributes.
    fn meets(&self, node: &Node) -> Option<bool> {
        let settled_by = |decisive: bool, nodes: &[Node]| {
            let answers: Vec<_> = nodes.iter().map(|node| self.meets(node)).collect();
            if answers.contains(&Some(decisive)) {
                return Some(decisive);
            }
            (!answers.contains(&None)).then_some(!decisive)
        };
        match node {
            Node::All(nodes) => settled_by(false, nodes),
            Node::Any(nodes) => settled_by(true, nodes),
            Node::Not(inner) => self.meets(inner).map(|holds| !holds),
            Node::Filter(Filter::Date(period)) if period.end <= self.from => Some(false),
            Node::Filter(Filter::Date(period)) => {
                (period.start <= self.from && period.end == Timestamp::MAX).then_some(true)
            }
            Node::Filter(Filter::Value(attribute, NamePattern::Exact(value))) => {
                self.has(*attribute, &value.to_lowercase())
            }
            _ => None,
        }
    }

    fn has(&self, attribute: Attribute, value: &str) -> Option<bool> {
        match (attribute, value) {
            (Attribute::Kind, _) => Some(value == self.kind),
            (Attribute::RecordFlag, "human" | "generated") => Some(value == self.author_kind),
            (Attribute::Is, "landed") => {
                Some(matches!(self.status, "landed" | "reverted" | "relanded"))
            }
            (Attribute::Is | Attribute::Status, _) if Status::VARIANTS.contains(&value) => {
                Some(value == self.status)
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use jiff::tz::TimeZone;

    use super::*;

    fn morning() -> ZonedDateTime {
        "2026-03-03T08:00Z".parse::<Timestamp>().unwrap().to_zoned_datetime(TimeZone::UTC)
    }

    #[test]
    fn only_the_moving_end_of_a_period_is_dropped() {
        for (typed, meant) in [
            ("lld date:yesterday", "lld date:*..*"),
            ("(date:12h OR lld) date:>=Today", "(date:*..* OR lld) date:*..*"),
            ("date:2026-02..yesterday,2025", "date:>=2026-02,2025"),
            ("date:2w..2026-03", "date:<=2026-03"),
            ("date:<2027 \"date:7d\"", "date:<2027 \"date:7d\""),
        ] {
            let parsed = Query::parse_for_subscription(typed, &morning()).unwrap();
            assert_eq!(parsed.to_string(), Query::parse(meant, &morning()).unwrap().to_string());
        }
    }

    #[test]
    fn a_query_that_can_never_deliver_is_refused_with_the_reason() {
        for (typed, why) in [
            ("date:2025", "its dates are over"),
            ("path:lld date:<2026-03-03", "its dates are over"),
            ("author:amoss -date:>=2026", "its dates are over"),
            ("is:open date:<7d", "never has the latest mail"),
            ("date:14d..7d", "never has the latest mail"),
            ("date:>today", "never has the latest mail"),
            ("is:open -date:7d", "all its terms at once"),
            ("kind:pr kind:commit", "all its terms at once"),
            ("is:open is:landed", "all its terms at once"),
            ("is:reverted -is:landed", "all its terms at once"),
            ("lld (is:human is:generated)", "all its terms at once"),
        ] {
            let error = Query::check_for_subscription(typed, &morning()).unwrap_err();
            assert!(error.message.contains(why), "{typed}: {error}");
        }
    }

    #[test]
    fn a_query_that_may_deliver_is_taken() {
        for typed in [
            "",
            "date:yesterday",
            "date:2026-03",
            "date:2027",
            "date:2025 OR path:lld",
            "date:2025 is:reverted",
            "kind:pr,commit -kind:commit",
            "is:landed is:reverted",
            "-status:open -status:closed -is:landed",
            "is:human is:unrecognised",
        ] {
            assert_eq!(Query::check_for_subscription(typed, &morning()), Ok(()), "{typed}");
        }
    }
}
