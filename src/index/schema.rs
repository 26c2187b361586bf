//! The whole schema of the index.
//!
//! There are five kinds of document:
//!
//! - A **record** has its own text and attributes. It is written again only if it changes or moves.
//! - A **change** has its title and attributes, the keys that it is found by, and the
//!   facts of all its records. It is small, and is written again whenever mail touches it.
//! - A **diff** has the lines of one file's diff. It is written once, however often it is mailed.
//! - A **value** gives a number to one value of a facet, so that counting needs no text.
//! - The one **coverage** has only a row, with what the archive covers. Each commit writes it anew.
//!
//! Queries join them through dense numbers. `entry`, `text` and `facets` go to the tables of
//! `tables.rs`. tantivy's own store holds nothing, since it would unpack several changes to read one.
//!
//! | Field | Record | Change | Diff | Value |
//! |---|---|---|---|---|
//! | `id` | hash of its id | hash of its id | hash of its content | hash of its folded text |
//! | `words` | prose, quoted, log, hunk | title | added, removed, context, function, file | |
//! | `terms` | its attributes | its attributes, and aliases | | |
//! | `names`, `mentions` | | see `change::Keys` | | |
//! | each [`RangeField`] | news | landed, acted, amended | | |
//! | `entry`: number | its change's | its own | its own | its own |
//! | `entry`: date | its own | its latest record's | | |
//! | `entry`: row | id, diffs | id, and the `Change` | | its text |
//! | `text` | what `words` has | its title | its path, functions and hunks | |
//! | `facets` | | its values and its records' | | |

use std::sync::LazyLock;

use strum::{EnumCount, EnumIter, IntoEnumIterator, IntoStaticStr};
use tantivy::schema::{
    FAST, Field, IndexRecordOption, NumericOptions, Schema, TextFieldIndexing, TextOptions,
};

pub(super) const TOKENIZER: &str = "code";

/// A numeric field that queries filter by range.
#[derive(Clone, Copy, EnumCount, EnumIter, IntoStaticStr)]
pub enum RangeField {
    /// The last arrival number at which a record was news.
    News,
    /// The second since which a change has been on main without a break.
    Landed,
    /// The second since which a change has been idle.
    Acted,
    /// The second at which a revert, reland or repair of a change last landed.
    Amended,
}

pub(super) struct Fields {
    pub schema: Schema,
    pub id: Field,
    pub terms: Field,
    pub names: Field,
    pub mentions: Field,
    pub words: Field,
    pub range_fields: Vec<Field>,
    pub entry: Field,
    pub text: Field,
    pub facets: Field,
}

pub(super) static FIELDS: LazyLock<Fields> = LazyLock::new(|| {
    // Ranking goes by where a word stands, not by how often, so lengths are not kept.
    let indexed = |tokenizer, detail| {
        let indexing = TextFieldIndexing::default()
            .set_tokenizer(tokenizer)
            .set_index_option(detail)
            .set_fieldnorms(false);
        TextOptions::default().set_indexing_options(indexing)
    };
    let key = || NumericOptions::default().set_indexed();
    let mut schema = Schema::builder();
    Fields {
        words: schema
            .add_text_field("words", indexed(TOKENIZER, IndexRecordOption::WithFreqsAndPositions)),
        id: schema.add_u64_field("id", key()),
        terms: schema.add_text_field("terms", indexed("raw", IndexRecordOption::Basic)),
        names: schema.add_u64_field("names", key()),
        mentions: schema.add_u64_field("mentions", key()),
        range_fields: RangeField::iter().map(|it| schema.add_u64_field(it.into(), FAST)).collect(),
        entry: schema.add_custom_field("entry", "entry", serde_json::json!({})),
        text: schema.add_custom_field("text", "text", serde_json::json!({})),
        facets: schema.add_custom_field("facets", "facets", serde_json::json!({})),
        schema: schema.build(),
    }
});
