//! A sweep's folder of results.

use std::io::{self, Write};
use std::path::Path;

use golem_core::Untrusted;
use golem_reports::rounded;

use super::result::SweepResult;
use crate::error::Error;

/// Significant digits in the grid.
const DIGITS: i32 = 10;
const MEASURES: [&str; 5] = ["return", "sharpe", "max_drawdown", "trades", "has_enough_trades"];

impl SweepResult {
    /// The files that [`Self::write`] makes.
    pub const FILES: [&str; 3] = ["grid.csv", "sweep.json", "report.html"];

    /// Checks, before the work is done, that its files could go into this folder and would replace none of these.
    pub fn check_folder(folder: &Path, inputs: &[&Path]) -> Result<(), Error> {
        if folder.exists() && !folder.is_dir() {
            return Err(Error::Input(format!(
                "{} is a file, where the results need a folder",
                folder.display()
            )));
        }
        for output in Self::FILES.map(|name| folder.join(name)) {
            let real = output.canonicalize().ok();
            if output.is_dir()
                || (real.is_some() && inputs.iter().any(|input| input.canonicalize().ok() == real))
            {
                let output = output.display();
                return Err(Error::Input(format!(
                    "the results would replace {output}; choose another --out"
                )));
            }
        }
        Ok(())
    }

    /// Writes its files to a folder, for the strategy with this title.
    /// Each replaces an earlier one only once it is whole, and nothing else is touched.
    pub fn write(&self, title: &Untrusted, folder: &Path) -> Result<(), Error> {
        let write = || {
            let json = serde_json::to_string_pretty(self)? + "\n";
            let contents = [self.grid_table()?, json.into_bytes(), self.page(title).into_bytes()];
            std::fs::create_dir_all(folder)?;
            Self::FILES.iter().zip(contents).try_for_each(|(name, bytes)| replace(folder, name, &bytes))
        };
        write().map_err(Error::writing(folder))
    }

    fn grid_table(&self) -> io::Result<Vec<u8>> {
        let mut table = csv::Writer::from_writer(Vec::new());
        let names = self.grid.axes.iter().map(|axis| match MEASURES.contains(&axis.name.as_str()) {
            true => format!("params.{}", axis.name),
            false => Untrusted::new(&axis.name).cell(),
        });
        table.write_record(names.chain(MEASURES.map(String::from)))?;
        for cell in &self.grid.cells {
            let values =
                self.grid.axes.iter().zip(&cell.places).map(|(axis, &place)| axis.values[place].clone());
            let (result, number) = (cell.in_sample, |value: f64| rounded(value, DIGITS).to_string());
            table.write_record(values.chain([
                number(result.change),
                result.sharpe.map(number).unwrap_or_default(),
                number(result.max_drawdown),
                result.trades.to_string(),
                cell.has_enough_trades.to_string(),
            ]))?;
        }
        table.into_inner().map_err(csv::IntoInnerError::into_error)
    }
}

fn replace(folder: &Path, name: &str, bytes: &[u8]) -> io::Result<()> {
    let create = |path: &Path| std::fs::File::create_new(path);
    let mut file = tempfile::Builder::new().prefix(".unfinished-").make_in(folder, create)?;
    file.write_all(bytes)?;
    file.persist(folder.join(name))?;
    Ok(())
}
