//! Names for generated objects, from the naming templates of groups and classes.
//!
//! The random part is an argument, so that planners stay pure.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use gtmpl_ng::{Context, Limits, Template, Value};

const MAX_NAME: usize = 63;
/// The template crate's own limits on nesting are too high for a service's stack.
const MOST_PARENTHESES: usize = 32;
const MOST_ACTIONS: usize = 64;
const SUFFIX_LENGTH: usize = 5;
/// Kubernetes' alphabet for generated names, which cannot spell words.
const ALPHABET: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
const DEFAULT_MACHINE_TEMPLATE: &str = "{{ .machineSet.name }}-{{ .random }}";

/// Five random characters.
pub fn random_suffix() -> String {
    (0..SUFFIX_LENGTH).map(|_| char::from(ALPHABET[fastrand::usize(..ALPHABET.len())])).collect()
}

/// Five characters of the same alphabet that depend only on `number`.
pub fn suffix_for(number: u64) -> String {
    let base = ALPHABET.len() as u64;
    let digits = std::iter::successors(Some(number), |rest| Some(rest / base));
    digits.take(SUFFIX_LENGTH).map(|rest| char::from(ALPHABET[(rest % base) as usize])).collect()
}

/// Five characters that look random, but are the same for the same `seed`. A creation that is
/// repeated after a crash then meets its own object.
pub fn seeded_suffix(seed: &str) -> String {
    let digest = ring::digest::digest(&ring::digest::SHA256, seed.as_bytes());
    let letter = |byte: &u8| char::from(ALPHABET[usize::from(*byte) % ALPHABET.len()]);
    digest.as_ref().iter().take(SUFFIX_LENGTH).map(letter).collect()
}

/// `prefix`, cut to 58 characters, followed by `random`.
pub fn with_suffix(prefix: &str, random: &str) -> String {
    prefix.chars().take(MAX_NAME - SUFFIX_LENGTH).chain(random.chars()).collect()
}

/// The name of a MachineSet's new Machine, from `spec.machineNaming.template` if it has one.
pub fn machine(
    template: Option<&str>,
    cluster: &str,
    machine_set: &str,
    random: &str,
) -> Result<String, String> {
    let template = template.unwrap_or(DEFAULT_MACHINE_TEMPLATE);
    let render = |random| render(template, cluster, &[("machineSet", "name", machine_set)], random);
    let name = render(random)?;
    if render("bbbbb")? == render("ccccc")? {
        return Err(
            "the template must use {{ .random }}, or all Machines would get one name".into()
        );
    }
    Ok(name)
}

/// Renders a Go template over `.cluster.name`, `.random` and `variables`, each of which is an
/// object's name, its one member and that member's value. The result is a valid object name.
pub fn render(
    template: &str,
    cluster: &str,
    variables: &[(&str, &str, &str)],
    random: &str,
) -> Result<String, String> {
    if template.matches('(').count() > MOST_PARENTHESES
        || template.matches("{{").count() > MOST_ACTIONS
    {
        return Err(format!(
            "the template has over {MOST_PARENTHESES} parentheses or {MOST_ACTIONS} actions"
        ));
    }
    // In an `Object`, unlike a `Map`, a misspelt member is an error.
    let object =
        |member: &str, value: &str| Value::Object(HashMap::from([(member.into(), value.into())]));
    let variables = [&[("cluster", "name", cluster)], variables].concat();
    let mut data = HashMap::from([("random".to_owned(), random.into())]);
    data.extend(
        variables.iter().map(|(name, member, value)| ((*name).to_owned(), object(member, value))),
    );

    let limits = Limits::DEFAULT
        .with_total_iterations(1_000)
        .with_output_bytes(4_096)
        .with_function_output(4_096)
        .with_deadline(Duration::from_secs(5));
    let mut parsed = Template::with_limits(limits);
    contained(|| parsed.parse(template))
        .map_err(|error| format!("cannot parse the template: {error}"))?;
    let context = Context::from(Value::Object(data));
    let mut name = contained(|| parsed.render(&context)).map_err(|error| {
        let known: Vec<_> =
            variables.iter().map(|(name, member, _)| format!(".{name}.{member}")).collect();
        format!(
            "cannot render the template, whose variables are {} and .random: {error}",
            known.join(", ")
        )
    })?;
    if name.len() > MAX_NAME {
        name = with_suffix(&name, random);
    }
    if is_dns_subdomain(&name) {
        Ok(name)
    } else {
        Err(format!("the template gives {name:?}, but {NAME_RULE}"))
    }
}

/// The template crate panics on some input, such as a wide character just after an escape.
fn contained<T, E: ToString>(step: impl FnOnce() -> Result<T, E>) -> Result<T, String> {
    let outcome = catch_unwind(AssertUnwindSafe(step)).map_err(|_| "its form is not supported")?;
    outcome.map_err(|error| error.to_string())
}

const NAME_RULE: &str =
    "a name has only lower-case letters and digits, with '-' and '.' between them";

/// Whether Kubernetes accepts this as an object's name, or as the prefix of a label's key.
pub fn is_dns_subdomain(name: &str) -> bool {
    name.len() <= 253
        && name.split('.').all(|part| {
            !part.is_empty()
                && !part.starts_with('-')
                && !part.ends_with('-')
                && part.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(template: &str) -> Result<String, String> {
        machine(Some(template), "prod", "web", "x7k2p")
    }

    #[test]
    fn templates_see_the_cluster_the_set_and_the_random_part() {
        assert_eq!(machine(None, "prod", "web", "x7k2p").unwrap(), "web-x7k2p");
        assert_eq!(
            name("{{ .cluster.name }}-{{.random}}-{{ .machineSet.name }}").unwrap(),
            "prod-x7k2p-web"
        );
        assert_eq!(name(r#"{{ printf "%.2s" .cluster.name }}{{ .random }}"#).unwrap(), "prx7k2p");
        let pool = [("machinePool", "topologyName", "spot")];
        assert_eq!(
            render("{{ .machinePool.topologyName }}", "prod", &pool, "x7k2p").unwrap(),
            "spot"
        );
    }

    #[test]
    fn a_long_name_is_cut_and_stays_random() {
        assert_eq!(
            machine(None, "prod", &"a".repeat(57), "x7k2p").unwrap(),
            format!("{}-x7k2p", "a".repeat(57))
        );
        assert_eq!(
            machine(None, "prod", &"a".repeat(70), "x7k2p").unwrap(),
            format!("{}x7k2p", "a".repeat(58))
        );
    }

    #[test]
    fn no_nesting_overflows_the_stack() {
        let nested = |depth| format!("{}1{}", "(print ".repeat(depth), ")".repeat(depth));
        assert!(name(&format!("{{{{{}}}}}", nested(200))).unwrap_err().contains("parentheses"));
        assert!(name(&"{{if 1}}".repeat(128)).unwrap_err().contains("actions"));
        let deepest = format!("{}{{{{{}}}}}", "{{if 1}}".repeat(63), nested(32));
        assert!(name(&deepest).unwrap_err().contains("cannot parse"));
        let call = format!("{{{{template `a` {}}}}}", nested(16));
        let body = format!("{}{call}{}", "{{if 1}}".repeat(30), "{{end}}".repeat(30));
        let endless = format!("{{{{define `a`}}}}{body}{{{{end}}}}{call}");
        assert!(name(&endless).unwrap_err().contains("cannot render"));
    }

    #[test]
    fn a_bad_template_is_an_error_that_says_why() {
        let cases = [
            ("{{ .cluster.name }}", "must use {{ .random }}"),
            ("{{ if false }}{{ .random }}{{ end }}a", "must use {{ .random }}"),
            ("{{ .random", "cannot parse"),
            (r#"{{ "\u0000ﬃéé" }}{{ .random }}"#, "cannot parse"),
            ("{{ .machineSet.nam }}-{{ .random }}", ".cluster.name, .machineSet.name and .random"),
            ("Web_{{ .random }}", r#"gives "Web_x7k2p""#),
            ("{{ range 100000000 }}a{{ end }}{{ .random }}", "cannot render"),
        ];
        for (template, expected) in cases {
            let error = name(template).unwrap_err();
            assert!(error.contains(expected), "{template}: {error}");
        }
    }
}
