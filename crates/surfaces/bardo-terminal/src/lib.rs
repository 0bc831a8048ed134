//! The terminal interface. It draws the pages of `golem-views`, and passes its owner's orders to a [`Feed`].

mod app;
mod frame;
mod panels;
mod style;
mod text;

use std::io::{self, stdout};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use golem_views::Feed;
use ratatui::DefaultTerminal;
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::cursor::Show;
use ratatui::crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste};
use ratatui::crossterm::execute;
use ratatui::crossterm::terminal::{
    Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode,
};

use app::{App, Next};

const FRAME: Duration = Duration::from_millis(100);

/// The terminal, taken over. Dropping it gives it back, also in a panic.
struct Screen(DefaultTerminal);

impl Screen {
    fn take() -> io::Result<Self> {
        let screen = Self(DefaultTerminal::new(CrosstermBackend::new(stdout()))?);
        enable_raw_mode()?;
        // Without brackets, pasted text would be taken for commands.
        execute!(stdout(), EnterAlternateScreen, EnableBracketedPaste, Clear(ClearType::All))?;
        Ok(screen)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        // A terminal that has gone needs no restoring.
        let _ = disable_raw_mode();
        let _ = execute!(stdout(), DisableBracketedPaste, LeaveAlternateScreen, Show);
    }
}

/// Shows the Golem until its owner leaves, or `stop` is set.
pub fn attach(feed: Feed, stop: &AtomicBool) -> io::Result<()> {
    let has_colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let (mut app, mut screen, mut drawn) = (App::new(feed, has_colour), Screen::take()?, Instant::now());
    while !stop.load(Ordering::Relaxed) {
        app.advance(std::mem::replace(&mut drawn, Instant::now()).elapsed());
        screen.0.draw(|frame| frame::draw(&mut app, frame.area(), frame.buffer_mut()))?;
        if !event::poll(FRAME)? {
            continue;
        }
        match app.take(event::read()?) {
            Next::Stay => {}
            Next::Leave => break,
            Next::StepOut(verb, words) => {
                drop(screen);
                app.act_here(verb, &words);
                screen = Screen::take()?;
            }
        }
    }
    Ok(())
}
