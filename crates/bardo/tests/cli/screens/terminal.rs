//! The real interface, in tmux.

use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::{TITLE, running};
use crate::process::eventually;
use crate::stack::Stack;
use crate::{Desk, amount, provided};

pub(crate) struct Terminal<'a>(&'a Desk, String);

impl<'a> Terminal<'a> {
    /// Runs `bardo` at 80 by 24, after these variables.
    pub(crate) fn open(desk: &'a Desk, variables: &str, arguments: &str) -> Option<Self> {
        let (terminal, bardo) = (Self(desk, provided("BARDO_TEST_TMUX")?), env!("CARGO_BIN_EXE_bardo"));
        let start = format!("sh -c 'echo $$ >pid; exec \"$0\" {arguments}' {bardo}");
        let script = format!(
            "unset NO_COLOR VISUAL; stty -g >before; {variables} {start}; code=$?; stty -g >after; echo left with $code; sleep 600"
        );
        terminal.tmux(&["new-session", "-d", "-x", "80", "-y", "24", "sh", "-c", &script]);
        Some(terminal)
    }

    fn tmux(&self, arguments: &[&str]) -> String {
        let output =
            self.0.command(&self.1, "-u -S tmux.socket -f /dev/null").args(arguments).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    pub(crate) fn shows(&self, words: &str) -> String {
        let start = Instant::now();
        loop {
            let screen = self.tmux(&["capture-pane", "-p"]);
            if screen.contains(words) {
                return screen;
            }
            assert!(start.elapsed() < Duration::from_secs(60), "no `{words}` in\n{screen}");
            sleep(Duration::from_millis(30));
        }
    }

    #[track_caller]
    pub(crate) fn press(&self, keys: &[&str], words: &str) -> String {
        self.tmux(&[&["send-keys"], keys].concat());
        self.shows(words)
    }

    /// All that it has printed, with what has scrolled off the screen.
    pub(crate) fn scrollback(&self) -> String {
        self.tmux(&["capture-pane", "-p", "-S", "-"])
    }

    fn has_colour(&self) -> bool {
        let screen = self.tmux(&["capture-pane", "-p", "-e"]);
        let mut codes =
            screen.split("\u{1b}[").skip(1).flat_map(|run| run.split('m').next().unwrap().split(';'));
        codes.any(|code| (30..39).contains(&code.parse::<u32>().unwrap_or(0)))
    }

    #[track_caller]
    fn is_restored(&self) {
        self.shows("left with 0");
        assert_eq!(self.0.read("before"), self.0.read("after"));
        assert_eq!(self.tmux(&["display", "-p", "#{alternate_on} #{cursor_flag}"]).trim(), "0 1");
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}

#[test]
fn every_view_is_drawn_and_the_golem_is_steered_and_revised() {
    let (desk, _host) = running();
    desk.fails("attach g", 2, "needs a terminal");
    desk.fails("attach nowhere", 2, "nowhere");
    let Some(terminal) = Terminal::open(&desk, "EDITOR='sed -i s/down/calm/'", "attach g") else { return };
    let first = terminal.shows("vitality");
    assert!(first.contains(TITLE) && first.contains("nothing needs you") && terminal.has_colour(), "{first}");
    let views = [
        "(<b>up</b>\u{fffd}[2J)",
        "Against naive",
        "Playbook",
        "under test",
        "The chain",
        "Your Golems",
        "Achievements",
        "Meta Hermes",
    ];
    views.iter().for_each(|words| _ = terminal.press(&["Tab"], words));
    terminal.press(&["a", "what was bought", "Enter"], "You asked");
    terminal.press(&["?"], "Change the view");
    terminal.press(&["q", "1", "p"], "Paused. It buys nothing");

    terminal.press(&["K"], "nothing watches it");
    terminal.press(&["n"], "Nothing was done");
    terminal.tmux(&["set-buffer", "Ky", ";", "paste-buffer", "-p"]);
    let strategy = desk.read("STRATEGY.md");
    terminal.press(&["t", "limits.max_positon=5%", "Enter", "y"], "Could not tune");
    assert_eq!(desk.read("STRATEGY.md"), strategy);
    terminal.press(&["q", "2", "t", "limits.max_position=5%", "Enter", "y"], "settings have changed");
    assert_eq!(desk.read("STRATEGY.md"), strategy.replace("90%", "5%"));
    terminal.press(&["e"], "Go ahead?");
    terminal.press(&["y", "Enter"], "no record yet: “calm”");

    for (columns, rows, words) in
        [("30", "6", "needs 60"), ("60", "16", "What happened"), ("160", "50", "9 Hermes")]
    {
        terminal.tmux(&["resize-window", "-x", columns, "-y", rows]);
        terminal.shows(words);
    }
    terminal.press(&["1", "D", "y"], "It holds only cash");
    assert_eq!(desk.json("status g")["summary"]["lives"][0]["cause"], "dissolved");
    terminal.press(&["8"], "Leaves");
    terminal.press(&["q"], "left");
    terminal.is_restored();
}

#[test]
fn a_stopped_golem_shows_its_figures_with_no_colour_and_a_lost_folder_heals() {
    let (desk, mut host) = running();
    host.signal("TERM");
    let Some(terminal) = Terminal::open(&desk, "NO_COLOR=1", "attach g") else { return };
    let equity = amount(&desk.json("status g")["summary"]["final_equity"]);
    let screen = terminal.shows("Not running. Nothing is watching its position.");
    assert!(
        screen.replace(',', "").contains(&format!("{equity:.2} USDC")) && !terminal.has_colour(),
        "{screen}"
    );
    std::fs::rename(desk.path("g"), desk.path("away")).unwrap();
    terminal.shows("No connection");
    std::fs::rename(desk.path("away"), desk.path("g")).unwrap();
    terminal.shows("Not running");
    Command::new("sh").args(["-c", &format!("kill {}", desk.read("pid"))]).status().unwrap();
    terminal.is_restored();
}

#[test]
fn the_demo_opens_in_a_terminal_and_then_tells_its_story() {
    let desk = Desk::new();
    let Some(terminal) = Terminal::open(&desk, "", "demo") else { return };
    terminal.shows("hatchling");
    terminal.press(&["q"], "write your own strategy");
    terminal.is_restored();
    assert!(desk.path("bardo-demo/report.html").exists());
}

#[test]
fn a_hosted_golem_is_watched_paused_extended_and_seen_to_end() {
    let mut desk = Desk::new();
    let stack = Stack::up(&desk);
    let url = stack.about["compute_url"].as_str().unwrap().to_owned();
    desk.1 = vec![("BARDO_OWNER_KEY", "dev/owner.key"), ("BARDO_COMPUTE", url.leak())];
    desk.ok("init --force");
    let name = desk.json("deploy --hours 48 --yes")["name"].as_str().unwrap().to_owned();
    let Some(terminal) = Terminal::open(&desk, "", &format!("attach {name}")) else { return };
    terminal.shows("(hosting)");
    terminal.press(&["p"], "Paused. It buys nothing");
    terminal.press(&["x", "48", "Enter"], "2.40 USDC");
    terminal.press(&["y", "Enter"], "4 days (hosting)");
    let ticks = || terminal.press(&["2"], " fills").lines().nth(3).map(String::from);
    let before = ticks();
    eventually("another tick", || (ticks() != before).then_some(()));
    desk.ok(&format!("destroy {name} --yes"));
    terminal.shows("Dead: ");
}
