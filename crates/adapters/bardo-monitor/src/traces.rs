//! Traces. They are sent in batches from a thread of their own, and dropped if the collector cannot keep up.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use golem_core::Secret;
use opentelemetry::KeyValue;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{Span as _, SpanBuilder, SpanKind, Status, TracerProvider};
use opentelemetry_otlp::{SpanExporter, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::{Sampler, SdkTracerProvider};

const TIMEOUT: Duration = Duration::from_secs(5);

/// A piece of work that has just ended.
pub struct TraceSpan<'a> {
    /// What it was.
    pub name: &'a str,
    /// How long it took.
    pub took: Duration,
    /// The W3C `traceparent` that it belongs under, if any.
    pub parent: Option<&'a str>,
    /// Whether it was a request from outside.
    pub is_request: bool,
    /// Why it failed, if it did.
    pub failure: Option<&'a str>,
    /// Names and values.
    pub attributes: &'a [(&'static str, &'a str)],
}

/// Where spans go. The default is nowhere. The last copy sends what is left, so it must not be dropped by an async task.
#[derive(Clone, Default)]
pub struct Tracer(Option<SdkTracerProvider>);

impl Tracer {
    /// One that sends this share of traces to a collector's OTLP/HTTP URL, such as `http://127.0.0.1:4318`.
    pub fn new(url: &Secret, service: &'static str, share: f64) -> Result<Self, String> {
        let url = format!("{}/v1/traces", url.expose().trim_end_matches('/').trim_end_matches("/v1/traces"));
        let client = bardo_http::client(&url.parse().map_err(|_| "its URL cannot be read")?, TIMEOUT)
            .map_err(|error| error.to_string())?;
        let exporter = SpanExporter::builder()
            .with_http()
            .with_http_client(client)
            .with_endpoint(url)
            .build()
            .map_err(|_| "its exporter cannot be set up")?;
        // A caller's wish to be sampled is not heeded, or anyone could fill the collector.
        let provider = SdkTracerProvider::builder()
            .with_batch_exporter(exporter)
            .with_sampler(Sampler::TraceIdRatioBased(share));
        Ok(Self(Some(provider.with_resource(Resource::builder().with_service_name(service).build()).build())))
    }

    /// Records a span, and returns the id of its trace.
    pub fn record(&self, span: &TraceSpan<'_>) -> Option<String> {
        let tracer = self.0.as_ref()?.tracer("bardo");
        let parent = TraceContextPropagator::new().extract(&HashMap::<_, _>::from_iter(
            span.parent.map(|parent| ("traceparent".to_owned(), parent.to_owned())),
        ));
        let mut made = SpanBuilder::from_name(span.name.to_owned())
            .with_kind(if span.is_request { SpanKind::Server } else { SpanKind::Internal })
            .with_start_time(SystemTime::now() - span.took)
            .with_attributes(span.attributes.iter().map(|(name, value)| {
                value.parse::<i64>().map_or_else(
                    |_| KeyValue::new(*name, value.to_string()),
                    |number| KeyValue::new(*name, number),
                )
            }))
            .start_with_context(&tracer, &parent);
        made.set_status(span.failure.map_or(Status::Unset, |cause| Status::error(cause.to_owned())));
        Some(made.span_context().trace_id().to_string())
    }
}
