//! A tantivy plugin that writes the file of `tables.rs` whenever a segment is written or merged.

use std::any::Any;
use std::io::{self, Write};

use strum::EnumCount;
use tantivy::directory::CompositeFile;
use tantivy::index::SegmentComponent;
use tantivy::indexer::doc_id_mapping::DocIdMapping;
use tantivy::plugin::{PluginMergeContext, PluginWriter, PluginWriterContext, SegmentPlugin};
use tantivy::schema::document::ErasedDocument;
use tantivy::schema::{Field, Schema, Value};
use tantivy::termdict::TermDictionary;
use tantivy::{DocId, Result, Segment, SegmentReader, TantivyDocument, TantivyError};

use super::facet_rows::FacetList;
use super::folder::Folder;
use super::numbers::{Group, Tier};
use super::row::{DocKind, Entry};
use super::schema::FIELDS;
use super::tables::{self, Tables, TablesWriter};
use super::text_blocks::TextWriter;
use super::values::FacetLists;

pub(super) struct TablesPlugin(pub Folder);

impl SegmentPlugin for TablesPlugin {
    fn extensions(&self) -> &[&str] {
        &[tables::EXTENSION]
    }

    fn create_writer(&self, _: &PluginWriterContext) -> Result<Box<dyn PluginWriter>> {
        let text = TextWriter::new(Vec::new());
        Ok(Box::new(NewTables { entries: Vec::new(), facets: Default::default(), bytes: 0, text }))
    }

    /// The index is not sorted, so a merged segment has the live documents of each in turn.
    fn merge(&self, context: PluginMergeContext) -> Result<()> {
        let open = |reader: &SegmentReader| Tables::open(&self.0, reader.segment_id());
        let sources = context.readers.iter().map(open).collect::<Result<Vec<_>>>()?;
        // A merge gives its bytes new checksums, which would hide any damage for good. tantivy's
        // own parts were merged before this, and verified as they were read.
        sources.iter().try_for_each(Tables::verify_whole)?;
        self.0.marker.ensure_unset().map_err(io::Error::other)?;

        let sources = sources.iter().zip(context.readers);
        let mut text = TextWriter::new(create(context.target_segment)?);
        for (tables, reader) in sources.clone() {
            text.add_all(tables.text_blocks(), |doc| !reader.is_deleted(doc))?;
        }
        let facets = |tier| {
            let (mut lists, mut next) = (Vec::new(), 0);
            for (tables, reader) in sources.clone() {
                let new_docs = Vec::from_iter((0..reader.max_doc()).map(|doc| {
                    let new = next;
                    next += DocId::from(!reader.is_deleted(doc));
                    new
                }));
                let live = tables.facet_rows(tier).lists().filter(|it| !reader.is_deleted(it.doc));
                lists.extend(
                    live.map(|list| FacetList { doc: new_docs[list.doc as usize], ..list }),
                );
            }
            lists
        };
        let entries = sources.clone().flat_map(|(tables, reader)| {
            (0..reader.max_doc())
                .filter(|&doc| !reader.is_deleted(doc))
                .map(|doc| tables.entry(doc))
        });
        let (out, text_ends) = text.finish()?;
        Ok(out.finish(&text_ends, entries, facets, &dictionaries_of(context.target_segment)?)?)
    }
}

/// The tables of a segment that is still in memory.
struct NewTables {
    entries: Vec<Box<[u8]>>,
    facets: [Vec<FacetList>; Tier::COUNT],
    /// About how much memory those two take.
    bytes: usize,
    text: TextWriter<Vec<u8>>,
}

impl PluginWriter for NewTables {
    fn add_document(
        &mut self,
        doc: DocId,
        document: &dyn ErasedDocument,
        _: &Schema,
    ) -> Result<()> {
        let value = |field| {
            let document = document.as_any().downcast_ref::<TantivyDocument>();
            let value = document.and_then(|document| document.get_first(field)?.as_custom());
            value.ok_or_else(|| TantivyError::InvalidArgument("a document lacks a field".into()))
        };
        let entry = value(FIELDS.entry)?;
        self.bytes += size_of::<Box<[u8]>>() + entry.len();
        self.entries.push(entry.into());
        if let Some(change) = Entry::decode(entry).filter(|entry| entry.kind == DocKind::Change) {
            let lists: FacetLists =
                postcard::from_bytes(value(FIELDS.facets)?).map_err(io::Error::other)?;
            for ((tier, nth), entries) in lists {
                self.bytes += size_of::<FacetList>() + size_of_val(&entries[..]);
                let group = Group::new(change.info.number(), nth);
                self.facets[tier as usize].push(FacetList { group, doc, entries });
            }
        }
        Ok(self.text.add(value(FIELDS.text)?)?)
    }

    fn serialize(mut self: Box<Self>, segment: &Segment, _: Option<&DocIdMapping>) -> Result<()> {
        let (mut out, (text, text_ends)) = (create(segment)?, self.text.finish()?);
        out.write_all(&text)?;
        let entries = self.entries.iter().filter_map(|entry| Entry::decode(entry));
        let facets = |tier| std::mem::take(&mut self.facets[tier as usize]);
        Ok(out.finish(&text_ends, entries, facets, &dictionaries_of(segment)?)?)
    }

    fn mem_usage(&self) -> usize {
        self.bytes + self.text.out.len()
    }

    fn as_any(&self) -> &dyn Any {
        self
    }

    fn as_any_mut(&mut self) -> &mut dyn Any {
        self
    }
}

fn create(segment: &Segment) -> Result<TablesWriter> {
    let component = SegmentComponent::Custom(tables::EXTENSION.to_owned());
    Ok(TablesWriter::new(segment.open_write(component)?))
}

/// Plugins run after tantivy's own parts, so the new segment's terms can be read.
fn dictionaries_of(segment: &Segment) -> Result<Vec<(Field, TermDictionary)>> {
    let terms = CompositeFile::open(&segment.open_read(SegmentComponent::Terms)?)?;
    let files =
        FIELDS.schema.fields().filter_map(|(field, _)| Some((field, terms.open_read(field)?)));
    files.map(|(field, file)| Ok((field, TermDictionary::open(file)?))).collect()
}
