//! Finds the title and the one `toml` block in a strategy's Markdown.

use std::sync::Arc;

use golem_core::Untrusted;
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use super::Diagnostic;
use super::diagnostic::{Origin, Place};

pub(super) struct Parts {
    pub(super) title: Option<Untrusted>,
    pub(super) block: Origin,
    /// All that is outside the block.
    pub(super) prose: String,
}

pub(super) fn split(name: &Untrusted, text: &str) -> Result<Parts, Diagnostic> {
    let place = |at: usize| Place {
        origin: Arc::new(Origin { name: name.clone(), text: text.into(), first_line: Some(1) }),
        at: at..text.len(),
    };
    let (mut title, mut block, mut other_block) = (None, None, None);
    let mut events = Parser::new(text).into_offset_iter();
    while let Some((event, at)) = events.next() {
        let mut text_until = |end: fn(&TagEnd) -> bool| -> String {
            let inside = events
                .by_ref()
                .map(|(event, _)| event)
                .take_while(|event| !matches!(event, Event::End(tag) if end(tag)));
            inside.fold(String::new(), |all, event| match event {
                Event::Text(text) | Event::Code(text) | Event::InlineHtml(text) => all + &text,
                _ => all,
            })
        };
        match event {
            Event::Start(Tag::Heading { .. }) if title.is_none() => {
                title = Some(text_until(|tag| matches!(tag, TagEnd::Heading(_))));
            }
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) if is_toml(&language) => {
                if block.is_some() {
                    return Err(place(at.start)
                        .says("a strategy has one toml block, and this is a second")
                        .hint("merge the two"));
                }
                let inside = text_until(|tag| *tag == TagEnd::CodeBlock);
                // A file cut short could otherwise lose its exit rule unnoticed.
                if text[at.clone()].lines().count() < inside.lines().count() + 2 {
                    return Err(place(at.start)
                        .says("this toml block is never closed")
                        .hint("end it with a line of ```"));
                }
                let first_line = Some(text[..at.start].matches('\n').count() + 2);
                block = Some((Origin { name: name.clone(), text: inside, first_line }, at));
            }
            Event::Start(Tag::CodeBlock(_)) => other_block = other_block.or(Some(at.start)),
            _ => {}
        }
    }
    let title = title.filter(|title| !title.trim().is_empty()).map(|title| Untrusted::excerpt(title.trim()));
    let prose = |at: std::ops::Range<usize>| format!("{} {}", text[..at.start].trim(), text[at.end..].trim());
    block.map(|(block, at)| Parts { title, block, prose: prose(at) }).ok_or_else(|| {
        place(other_block.unwrap_or(0))
            .says("found no toml block of rules")
            .hint("put the rules between a line of ```toml and a line of ```; `bardo init` writes an example")
    })
}

fn is_toml(language: &str) -> bool {
    language.split([' ', ',', '{']).next().is_some_and(|word| word.eq_ignore_ascii_case("toml"))
}
