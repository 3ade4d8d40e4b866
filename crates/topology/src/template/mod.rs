//! Go's `text/template` with Sprig's repeatable functions.
//!
//! One byte of difference from Go replaces every Machine of an inherited fleet. So values keep
//! their Go types, which decide how they print and compare, and whatever is not reproduced
//! exactly is an error and never other output.

mod budget;
mod execute;
mod format;
mod functions;
mod json;
mod lexer;
mod parser;
#[cfg(test)]
mod tests;
mod value;

use drover_runtime::go_number as number;
pub(crate) use functions::pattern::compile as compile_pattern;

type Result<T, E = String> = std::result::Result<T, E>;

/// A template that parses, and calls only functions that exist.
pub(crate) struct Template(parser::Tree);

impl Template {
    pub fn parse(source: &str) -> Result<Self> {
        parser::parse(lexer::split(source)?).map(Self)
    }

    pub fn render(&self, data: &serde_json::Value) -> Result<String> {
        execute::run(&self.0, &value::Value::from_json(data))
    }
}
