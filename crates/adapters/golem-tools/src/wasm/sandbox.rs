//! Runs one module afresh for each call, under limits on fuel, time and memory.
//!
//! Text crosses as JSON in the module's memory. An address and a length come back in one integer, the address high.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use wasmi::{
    Caller, CompilationMode, Config, EnforcedLimits, Engine, Error, Extern, Linker, Memory, Module, Store,
    StoreLimits, StoreLimitsBuilder, TrapCode,
};

use crate::{ToolError, ToolErrorKind, Toolbox};

/// About one for each instruction. So few take well under the time limit, which is for what it waits on.
const FUEL: u64 = 10_000_000;
const TIME: Duration = Duration::from_secs(5);
const MEMORY: usize = 32 << 20;
const MAX_TEXT: usize = 64 << 10;
const MAX_CALLS: u32 = 16;

struct Host {
    limits: StoreLimits,
    reach: Toolbox,
    began: Instant,
    calls: u32,
    /// Why the host stopped it.
    stopped: Option<&'static str>,
}

impl Host {
    fn stop(&mut self, limit: &'static str) -> Error {
        self.stopped = Some(limit);
        Error::new(limit)
    }
}

pub(super) struct Sandbox {
    module: Module,
    reach: Toolbox,
}

fn read(memory: Memory, store: impl wasmi::AsContext, address: u32, length: u32) -> Result<Value, Error> {
    let mut bytes = vec![0; (length as usize).min(MAX_TEXT + 1)];
    memory
        .read(store, address as usize, &mut bytes)
        .map_err(|_| Error::new("it pointed outside its memory"))?;
    let value = serde_json::from_slice(&bytes)
        .ok()
        .filter(|value: &Value| value.is_object() && bytes.len() <= MAX_TEXT);
    value.ok_or_else(|| Error::new("it gave something other than a JSON object of up to 64 kB"))
}

fn write(
    exports: [Option<Extern>; 2],
    mut store: impl wasmi::AsContextMut,
    value: &Value,
) -> Result<(Memory, u32, u32), Error> {
    let (text, [memory, alloc]) = (value.to_string(), exports);
    let exports = memory.and_then(Extern::into_memory).zip(alloc.and_then(Extern::into_func));
    let (memory, alloc) = exports.ok_or_else(|| Error::new("it must export `memory` and `alloc`"))?;
    let length = u32::try_from(text.len()).unwrap_or(u32::MAX);
    let address = alloc.typed::<u32, u32>(&store)?.call(&mut store, length)?;
    memory
        .write(store, address as usize, text.as_bytes())
        .map_err(|_| Error::new("`alloc` pointed outside its memory"))?;
    Ok((memory, address, length))
}

/// The module's one import: `{"tool", "arguments"}` in, and the result or `{"error"}` out.
fn call(mut caller: Caller<'_, Host>, address: u32, length: u32) -> Result<u64, Error> {
    let exports = ["memory", "alloc"].map(|name| caller.get_export(name));
    let memory =
        exports[0].and_then(Extern::into_memory).ok_or_else(|| Error::new("it must export `memory`"))?;
    let mut asked = read(memory, &caller, address, length)?;
    let host = caller.data_mut();
    host.calls += 1;
    if host.calls > MAX_CALLS {
        return Err(host.stop("16 calls of other tools"));
    }
    let ((sender, receiver), reach) = (std::sync::mpsc::channel(), host.reach.clone());
    // On a thread of its own, so that a slow node cannot hold the module past its time.
    let _ = std::thread::Builder::new().spawn(move || {
        let arguments = asked["arguments"].take();
        sender.send(reach.call(asked["tool"].as_str().unwrap_or_default(), arguments, &|_| ())).is_ok()
    });
    let result = receiver
        .recv_timeout(TIME.saturating_sub(host.began.elapsed()))
        .map_err(|_| host.stop("5 seconds"))?;
    let (_, address, length) =
        write(exports, &mut caller, &result.unwrap_or_else(|error| json!({ "error": error })))?;
    Ok(u64::from(address) << 32 | u64::from(length))
}

impl Sandbox {
    pub(super) fn new(code: &[u8], reach: Toolbox) -> Result<Self, String> {
        let mut config = Config::default();
        config
            .consume_fuel(true)
            .compilation_mode(CompilationMode::Eager)
            .enforced_limits(EnforcedLimits::strict());
        let module = Module::new(&Engine::new(&config), code)
            .map_err(|error| format!("its module cannot be used: {error}"))?;
        if let Some(import) =
            module.imports().find(|import| (import.module(), import.name()) != ("bardo", "call"))
        {
            return Err(format!(
                "its module imports {}.{}, and may import only bardo.call",
                import.module(),
                import.name()
            ));
        }
        match ["memory", "alloc", "run"].into_iter().find(|name| module.get_export(name).is_none()) {
            Some(name) => Err(format!("its module does not export `{name}`")),
            None => Ok(Self { module, reach }),
        }
    }

    pub(super) fn run(&self, arguments: &Value) -> Result<Value, ToolError> {
        let limits = StoreLimitsBuilder::new()
            .memory_size(MEMORY)
            .memories(1)
            .table_elements(10_000)
            .tables(4)
            .trap_on_grow_failure(true);
        let host = Host {
            limits: limits.build(),
            reach: self.reach.clone(),
            began: Instant::now(),
            calls: 0,
            stopped: None,
        };
        let mut store = Store::new(self.module.engine(), host);
        store.limiter(|host| &mut host.limits);
        let result = self.attempt(&mut store, arguments).map_err(|error| {
            let limit = match error.as_trap_code() {
                Some(TrapCode::OutOfFuel) => Some("10 million steps"),
                Some(TrapCode::GrowthOperationLimited) => Some("32 MB of memory"),
                Some(TrapCode::StackOverflow) => Some("1,000 nested calls"),
                _ => store.data().stopped,
            };
            limit.map_or_else(
                || ToolErrorKind::Refused.because(format!("the tool failed: {error}")),
                |limit| {
                    ToolErrorKind::LimitExceeded
                        .because(format!("the tool was stopped at its limit of {limit}"))
                },
            )
        })?;
        match result.get("error") {
            Some(error) => Err(ToolErrorKind::Refused
                .because(error.as_str().or(error["message"].as_str()).unwrap_or("the tool failed"))),
            None => Ok(result),
        }
    }

    fn attempt(&self, store: &mut Store<Host>, arguments: &Value) -> Result<Value, Error> {
        let mut linker = Linker::new(self.module.engine());
        linker.func_wrap("bardo", "call", call)?;
        store.set_fuel(FUEL)?;
        let instance = linker.instantiate_and_start(&mut *store, &self.module)?;
        let (memory, address, length) = write(
            ["memory", "alloc"].map(|name| instance.get_export(&*store, name)),
            &mut *store,
            arguments,
        )?;
        let packed = instance
            .get_typed_func::<(u32, u32), u64>(&*store, "run")?
            .call(&mut *store, (address, length))?;
        read(memory, &*store, (packed >> 32) as u32, packed as u32)
    }
}
