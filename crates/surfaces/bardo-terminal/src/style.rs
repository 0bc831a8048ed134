//! Colours. They are the terminal's own sixteen, so that they suit its theme.

use golem_views::Tone;
use ratatui::style::{Color, Style};
use ratatui::text::Span;
use ratatui::widgets::{Block, BorderType, Padding};

#[derive(Clone, Copy)]
pub(crate) struct Palette {
    pub(crate) has_colour: bool,
}

impl Palette {
    pub(crate) fn colour(self, colour: Color) -> Style {
        if self.has_colour { Style::new().fg(colour) } else { Style::new() }
    }

    pub(crate) fn tone(self, tone: Tone) -> Style {
        match tone {
            Tone::Dim => Style::new().dim(),
            Tone::Accent => self.colour(Color::Magenta),
            Tone::Good => self.colour(Color::Green),
            Tone::Warn => self.colour(Color::Yellow),
            Tone::Bad => self.colour(Color::Red).bold(),
            Tone::Plain => Style::new(),
        }
    }

    pub(crate) fn boxed(self, title: &str) -> Block<'static> {
        let block = Block::bordered().border_type(BorderType::Rounded).border_style(Style::new().dim());
        block
            .title(Span::styled(format!(" {title} "), Style::new().not_dim().bold()))
            .padding(Padding::horizontal(1))
    }
}
