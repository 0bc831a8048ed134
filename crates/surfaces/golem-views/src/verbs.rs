//! What an owner can do from a screen.

use golem_core::Timestamp;
use golem_scene::{Mode, Scene};

/// Something that an owner can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    /// Stop it buying.
    Pause,
    /// End a pause.
    Resume,
    /// Tell its model something.
    Steer,
    /// Change one setting or limit.
    Tune,
    /// Open its strategy in an editor.
    Edit,
    /// Ask Meta Hermes.
    Ask,
    /// Pay for more hosting.
    Extend,
    /// Have it close its position and die.
    Dissolve,
    /// End it at once.
    Kill,
    /// Start a successor.
    Succeed,
}

/// Each verb with its key, its name and what it does.
const VERBS: [(Verb, char, &str, &str); 10] = [
    (Verb::Pause, 'p', "pause", "Stop it buying; its stops still work"),
    (Verb::Resume, 'r', "resume", "End a pause"),
    (Verb::Steer, 's', "steer", "Tell its model something"),
    (Verb::Tune, 't', "tune", "Change a setting or a limit"),
    (Verb::Edit, 'e', "edit", "Edit its strategy"),
    (Verb::Ask, 'a', "ask", "Ask Hermes about all your Golems"),
    (Verb::Extend, 'x', "extend", "Pay for more hosting"),
    (Verb::Dissolve, 'D', "dissolve", "Have it close its position and die"),
    (Verb::Kill, 'K', "kill", "End it at once, and send nothing"),
    (Verb::Succeed, 'S', "succeed", "Start its successor"),
];

impl Verb {
    /// All of them.
    pub fn all() -> impl Iterator<Item = Self> {
        VERBS.into_iter().map(|(verb, ..)| verb)
    }

    /// Its key in the terminal.
    pub fn key(self) -> char {
        VERBS[self as usize].1
    }

    /// Its name.
    pub fn name(self) -> &'static str {
        VERBS[self as usize].2
    }

    /// What it does.
    pub fn meaning(self) -> &'static str {
        VERBS[self as usize].3
    }

    /// What to ask for, if it takes words.
    pub fn prompt(self) -> Option<&'static str> {
        match self {
            Self::Steer => Some("What should its model know?"),
            Self::Tune => Some("A setting and its value, such as limits.max_drawdown=20%"),
            Self::Ask => Some("Your question, or @NAME and a message for that Golem"),
            Self::Extend => Some("How many hours? You are shown the price before you pay."),
            _ => None,
        }
    }

    /// What the owner must agree to first, if it bears on money.
    pub fn warning(self) -> Option<&'static str> {
        match self {
            Self::Resume => Some("It may buy again from its next tick."),
            Self::Tune => Some("This rewrites its strategy, and it may trade on that at its next tick."),
            Self::Dissolve => {
                Some("It sells what it holds at the market's price, and dies with no successor.")
            }
            Self::Kill => Some("It dies at once. Its position stays open, and nothing watches it."),
            Self::Succeed => Some("A successor takes over its books, and may trade at its first tick."),
            _ => None,
        }
    }

    /// The same for this Golem, with what would be left and what has to be run.
    pub fn warning_for(self, scene: &Scene) -> Option<String> {
        let mut warning = self.warning()?.to_owned();
        let (commands, is_invested) = (&scene.commands, scene.money.is_invested);
        let by_hand = match scene.mode {
            Mode::Live if is_invested => format!(" {} sells everything now.", commands.of("exit")),
            _ => String::new(),
        };
        let until = match scene.is_on_chain() && !commands.is_hosted {
            true => format!("you run {}", commands.run()),
            false => "it is run again".into(),
        };
        match self {
            Self::Kill if is_invested => {
                warning += &format!(" That leaves {} with no stop.", scene.position());
                if scene.money.positions.iter().any(|(what, _)| what.is("Owes")) {
                    warning += " The loan can be liquidated.";
                }
                warning += " Dissolve closes it first.";
                warning += &by_hand;
            }
            Self::Kill => warning = "It dies at once, and sends nothing. It holds only cash.".into(),
            Self::Dissolve if !scene.running && is_invested => {
                warning += &format!(" It is not running, so nothing is sold until {until}.{by_hand}");
            }
            // A hosted Golem's machine runs a successor as soon as it is born.
            Self::Succeed | Self::Resume if !scene.running && !commands.is_hosted => {
                warning += &format!(" It is not running, so it does nothing until {until}.");
            }
            _ => {}
        }
        Some(warning)
    }

    /// Why it cannot be done, if the Golem's hosting or grant has gone.
    pub fn obstacle(self, scene: &Scene, now: Timestamp) -> Option<String> {
        if scene.hosting_has_ended && self != Self::Ask {
            return Some("Its hosting has ended, and its machine has gone.".into());
        }
        match self {
            Self::Dissolve => scene.obstacle_to_selling(now),
            Self::Succeed => scene.obstacle_to_succession(now),
            _ => None,
        }
    }

    /// Whether it talks to the owner itself, and so needs the terminal.
    pub fn needs_terminal(self) -> bool {
        matches!(self, Self::Edit | Self::Extend)
    }

    /// Whether it makes sense for this Golem now.
    pub fn suits(self, scene: &Scene, now: Timestamp) -> bool {
        if self.obstacle(scene, now).is_some() {
            return false;
        }
        let (paused, is_hosted) =
            (scene.vitals.as_ref().map(|vitals| vitals.paused), scene.hosted_until.is_some());
        match self {
            Self::Pause => paused == Some(false),
            Self::Resume => paused == Some(true),
            Self::Steer => paused.is_some() && (scene.has_model || !is_hosted),
            Self::Dissolve | Self::Kill => paused.is_some(),
            Self::Succeed => paused.is_none(),
            Self::Extend => is_hosted,
            Self::Tune | Self::Edit | Self::Ask => true,
        }
    }
}
