//! The small parsers. Where one has an inverse, what it reads must come back.

use crate::{
    inputs::*,
    runner::fuzz,
    templates::{recorded, source},
};
use drover_domain::{
    managed_fields::{Owned, compact, without_updates},
    naming, version,
};
use drover_go_compat::{duration, number, yaml};
use drover_health_plan::decision::Threshold;
use drover_runtime::cache::{Keep, Sieve, frames::Frames};
use drover_topology_plan::patches::{PathStep, path_steps};
use k8s_openapi::apimachinery::pkg::{apis::meta::v1::ObjectMeta, util::intstr::IntOrString};
use proptest::{collection::vec, prelude::*, sample::select};
use serde_json::{Value, json};
use std::time::Duration;

#[test]
fn durations() {
    let inputs = || {
        let term = (word(NUMBERS), word("ns us µs μs ms s m h .5h .s")).prop_map(|(a, b)| a + &b);
        let terms = vec(term, 1..4).prop_map(|terms| terms.concat());
        prop_oneof![damaged_text(terms, 10_000), soup("+ - . 0 9 h m s ms")]
    };
    fuzz(3000, inputs, |text| {
        let Ok(duration) = duration::parse(&text) else { return false };
        assert_eq!(duration::parse(&format!("{}ns", duration.as_nanos())), Ok(duration));
        let spelled = duration::format_seconds(duration.as_secs());
        assert_eq!(duration::parse(&spelled), Ok(Duration::from_secs(duration.as_secs())));
        true
    });
}

#[test]
fn numbers() {
    let precision = proptest::option::of(select(vec![0, 1, 6, 17, 400, 10_000]));
    let inputs = || (soup("0x 0o 0b 0 _ + - f 7 e ."), any::<f64>(), precision);
    fuzz(3000, inputs, |(text, float, precision)| {
        assert_eq!(number::json(float).parse(), Ok(float));
        assert_eq!(number::magnitude(float, 'g', None).parse(), Ok(float.abs()));
        for verb in ['e', 'f', 'g'] {
            number::magnitude(float, verb, precision).parse::<f64>().unwrap();
        }
        let Some(integer) = number::parse_integer(&text) else { return false };
        assert_eq!(number::parse_integer(&integer.to_string()), Some(integer));
        true
    });
}

#[test]
fn versions() {
    let versions =
        || damaged_text(word("v1.34.3 1.34 v2 1.0.0-rc.1+x.9 1.0.0+x.10 1.0.0+abc"), 256);
    fuzz(
        3000,
        || (versions(), versions()),
        |(left, right)| {
            assert!(version::satisfies(&left, &left) && !version::is_behind(&left, &left));
            let (Ok(left), Ok(right)) = (version::parse(&left), version::parse(&right)) else {
                return false;
            };
            let mirrored = version::compare(&right, &left).map(|order| order.reverse());
            assert_eq!(version::compare(&left, &right), mirrored);
            true
        },
    );
}

#[test]
fn unhealthy_thresholds() {
    let texts = || prop_oneof![soup("[ ] - % +"), damaged_text(word("[3-5] [0-0] 40% 7"), 256)];
    fuzz(
        3000,
        || (texts(), any::<usize>()),
        |(text, machines)| {
            let bound = Threshold::at_most("bound", &IntOrString::String(text.clone()));
            let threshold = bound.or_else(|_| Threshold::within("range", &text));
            threshold.inspect(|threshold| assert!(!threshold.among(machines).is_empty())).is_ok()
        },
    );
}

#[test]
fn variable_paths() {
    let paths =
        || prop_oneof![soup("a . [ ] [0] builtin"), damaged_text(word("a.disks[0].size"), 256)];
    fuzz(3000, paths, |path| {
        let Ok(steps) = path_steps(&path) else { return false };
        let spell = |step: &PathStep| match step {
            PathStep::Member(name) => format!(".{name}"),
            PathStep::Item(index) => format!("[{index}]"),
        };
        let spelled: String = steps.iter().map(spell).collect();
        assert_eq!(path_steps(&spelled[1..]).as_ref(), Ok(&steps));
        true
    });
}

#[test]
fn naming_templates() {
    let templates = || {
        let operands = ".cluster.name .machineSet.name .random .cluster . $ $a nil true";
        let functions = word(
            "and or not len index slice print printf println eq ne lt ge html js urlquery call",
        );
        let usual =
            word(r#"{{.cluster.name}}-{{.random}} {{printf"%.2s"(.random)}} {{(.random)}}"#);
        // The most that a class may hold.
        damaged_text(prop_oneof![usual, source(operands, functions.boxed())], 1024)
    };
    fuzz(2000, templates, |template| {
        let name = naming::machine(Some(&template), "prod", "web", "x7k2p");
        name.inspect(|name| assert!(name.len() <= 63 && naming::is_dns_subdomain(name))).is_ok()
    });
}

#[test]
fn yaml_documents() {
    let texts = || {
        let pieces = "&a *a <<: !!binary !!int ! [ ] { } , ? | > |+2 ' \" \\u --- ... %YAML # ~ 0x";
        let piece = (word(pieces), select(vec!["", " ", ": ", "\n", "\n  ", "\n- "]));
        let pieces = vec(piece.prop_map(|(piece, gap)| piece + gap), 0..12);
        let originals = prop_oneof![
            8 => select(recorded("yaml")),
            8 => pieces.prop_map(|pieces| pieces.concat()),
            4 => odd_json().prop_map(|value| value.to_string()),
            1 => Just(include_str!("../../deploy/examples/cluster-class.yaml").to_owned()),
        ];
        (damaged_text(originals, 20_000), soup("spec . [0] a"))
    };
    fuzz(2000, texts, |(text, field)| {
        let first = yaml::first(&text);
        let Ok(documents) = yaml::documents(&text) else { return false };
        assert_eq!(
            first.as_ref(),
            Ok(documents.first().map_or(&Value::Null, |first| &first.value))
        );
        documents.iter().all(|document| document.lines.of(&field) > 0)
    });
}

#[test]
fn watch_frames() {
    let streams = || {
        let event = (odd_json(), any::<bool>()).prop_map(|(object, is_indented)| {
            let event = json!({"type": "ADDED", "object": {"spec": object}});
            if is_indented { format!("{event:#}") } else { format!("{event}\n") }
        });
        let stream = vec(event, 1..4).prop_map(|events| events.concat().into_bytes());
        (damaged_bytes(stream, 2000), 1..200_usize)
    };
    fuzz(1500, streams, |(mut stream, size)| {
        // An event may wait for the end of the next one, which damage may have cut off.
        stream.push(b'\n');
        let read = |size| {
            let (mut frames, mut events) = (Frames::of_at_most(usize::MAX), Vec::new());
            let mut push =
                |chunk| frames.push(chunk, |event| events.push(event.object.to_string()));
            (stream.chunks(size).try_for_each(&mut push).is_ok(), events)
        };
        let (whole, in_chunks) = (read(usize::MAX), read(size));
        assert_eq!(whole.1, in_chunks.1, "where the chunks end changes the events");
        assert!(in_chunks.0 || !whole.0, "where the chunks end causes an error");
        whole.0
    });
}

#[test]
fn managed_fields() {
    let spec = json!({"version": "v1", "taints": [{"key": "a", "value": "b"}], "gates": ["x"]});
    let fields = json!({
        "f:metadata": {"f:labels": {".": {}, "f:a": {}}, "f:annotations": {"f:b": {}}},
        "f:spec": {
            "f:version": {},
            "f:taints": {r#"k:{"key":"a"}"#: {".": {}, "f:key": {}, "f:value": {}}},
            "f:gates": {r#"v:"x""#: {}},
        },
    });
    let inputs = || {
        let text = damaged_text(damaged_json(Just(fields)).prop_map(|it| it.to_string()), 10_000);
        (text, damaged_json(Just(spec.clone())), damaged_json(Just(spec)))
    };
    fuzz(2000, inputs, |(fields, current, desired)| {
        let Ok(fields) = fields.parse::<Value>() else { return false };
        let entry = json!({"manager": "m", "operation": "Apply", "fieldsV1": fields});
        let metadata = json!({"labels": {"a": ""}, "managedFields": [entry]});
        let mut metadata: ObjectMeta = serde_json::from_value(metadata).unwrap();
        let read = |metadata: &ObjectMeta| {
            let owned = Owned::by("m", metadata);
            (owned.labels(), owned.spec(&current), owned.has_spec(&current, &desired))
        };
        let whole = read(&metadata);
        compact(&mut metadata, &["m"]);
        assert_eq!(read(&metadata), whole);
        whole.2
    });
}

#[test]
fn objects_without_their_updates() {
    let objects = || {
        let entry = (word("Apply Update"), odd_json())
            .prop_map(|(operation, fields)| json!({"operation": operation, "fieldsV1": fields}));
        let object =
            vec(entry, 0..4).prop_map(|it| json!({"metadata": {"managedFields": it}, "spec": 1}));
        let text = (damaged_json(object), any::<bool>()).prop_map(|(object, is_indented)| {
            if is_indented { format!("{object:#}") } else { object.to_string() }
        });
        damaged_bytes(text.prop_map(String::into_bytes), 20_000)
    };
    fuzz(1500, objects, |text| {
        let text = String::from_utf8_lossy(&text);
        let trimmed = without_updates(&text);
        let applies_only = |text| {
            let mut object: Value = serde_json::from_str(text).ok()?;
            if let Some(Value::Array(entries)) = object.pointer_mut("/metadata/managedFields") {
                entries.retain(|entry| entry["operation"] == "Apply");
            }
            Some(object)
        };
        // A list in an object's place is read by position, and no decoder takes the result.
        let Some(expected) = applies_only(&text).filter(|it| it["metadata"].is_object()) else {
            return false;
        };
        assert_eq!(applies_only(&trimmed), Some(expected));
        trimmed.len() < text.len()
    });
}

#[test]
fn excerpts() {
    const SIEVE: Sieve = Sieve {
        metadata: &[("finalizers", Keep::Nothing)],
        spec: Keep::Members(&["id"]),
        status: Keep::AllBut(&[("conditions", Keep::Conditions(&["Ready"]))]),
    };
    let objects = || {
        let condition = (word("Ready Other"), odd_json())
            .prop_map(|(type_, message)| json!({"type": type_, "message": message}));
        damaged_json((vec(condition, 0..4), odd_json()).prop_map(|(conditions, odd)| {
            let status = json!({"conditions": conditions, "more": odd});
            json!({"metadata": {"labels": odd}, "spec": {"id": odd, "more": odd}, "status": status})
        }))
    };
    fuzz(1500, objects, |object| {
        let text = format!("{object:#}");
        let excerpt = SIEVE.excerpt(&text);
        serde_json::from_str::<&serde_json::value::RawValue>(&excerpt).unwrap();
        // No decoder reads an object that is nested so deeply.
        if serde_json::from_str::<Value>(&text).is_err() {
            return false;
        }
        let excerpt: Value = serde_json::from_str(&excerpt).unwrap();
        let read = |it: &Value| {
            let conditions = it["status"]["conditions"].as_array().into_iter().flatten();
            let ready: Vec<_> = conditions.filter(|it| it["type"] == "Ready").collect();
            json!([it["metadata"]["labels"], it["spec"]["id"], it["status"]["more"], ready])
        };
        assert_eq!(read(&excerpt), read(&object));
        excerpt != object
    });
}
