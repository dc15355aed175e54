//! Compiling IR with the LLVM that a compiler brings along as a shared library.
//!
//! rustc takes no IR, and stable Rust installs no tool that does. LLVM ends the process on a fatal
//! error, so this program starts itself again to call it.

// LLVM is called through its C interface.
#![allow(unsafe_code)]

use std::error::Error as StdError;
use std::ffi::{CStr, CString, OsString, c_char, c_int, c_void};
use std::path::Path;
use std::process::{Command, ExitCode};
use std::ptr;

use driftless_core::error::{Error, Result};
use driftless_core::os::process;
use libloading::Library;

/// Names the library, and tells this program to be the compiler.
const VARIABLE: &str = "DRIFTLESS_LLVM";
/// Enough that games play several times faster, and little enough to take no longer than parsing.
const PASSES: &CStr =
    c"function(sroa),cgscc(inline),function(sroa,early-cse,simplifycfg),globaldce";

/// Compiles a module's text to an object file for this machine.
pub fn compile(library: &Path, module: &Path, object: &Path) -> Result<()> {
    let program = std::env::current_exe()
        .map_err(|error| Error::Unable(format!("cannot find this program: {error}")))?;
    let mut command = Command::new(program);
    command.env(VARIABLE, library).args([module, object]);
    process::text(command).map(drop)
}

/// Does the work of [`compile`] if that has started this program, and else nothing.
pub fn serve(arguments: &[OsString]) -> Option<ExitCode> {
    let (library, [_, module, object]) = (std::env::var_os(VARIABLE)?, arguments) else {
        return None;
    };
    // SAFETY: the library is LLVM, whose functions have the signatures that are given for them. Each
    // handle comes from LLVM and is checked before its use, and the process ends without freeing any.
    Some(
        match unsafe { emit(library.as_ref(), module.as_ref(), object.as_ref()) } {
            Ok(()) => ExitCode::SUCCESS,
            Err(error) => {
                eprintln!("{error}");
                ExitCode::FAILURE
            }
        },
    )
}

unsafe fn emit(library: &Path, module: &Path, object: &Path) -> Result<(), Box<dyn StdError>> {
    type Handle = *mut c_void;
    type Text = *const c_char;
    let text = |path: &Path| CString::new(path.as_os_str().as_encoded_bytes());
    let (source, object) = (text(module)?, text(object)?);
    // SAFETY: as the caller says.
    unsafe {
        let llvm = std::mem::ManuallyDrop::new(Library::new(library)?);
        macro_rules! call {
            ($name:expr, ($($argument:expr => $of:ty),*) -> $result:ty) => {
                llvm.get::<unsafe extern "C" fn($($of),*) -> $result>($name.as_bytes())?($($argument),*)
            };
        }
        let mut message: Text = ptr::null();
        let error = &raw mut message;
        let check = |status: c_int| match status {
            0 => Ok(()),
            _ if (*error).is_null() => Err("LLVM failed".to_owned()),
            _ => Err(CStr::from_ptr(*error).to_string_lossy().into_owned()),
        };
        let architecture = if cfg!(target_arch = "aarch64") {
            "AArch64"
        } else {
            "X86"
        };
        for part in [
            "TargetInfo",
            "Target",
            "TargetMC",
            "AsmPrinter",
            "AsmParser",
        ] {
            call!(format!("LLVMInitialize{architecture}{part}"), () -> ());
        }
        let [mut buffer, mut module, mut target]: [Handle; 3] = [ptr::null_mut(); 3];
        let context = call!("LLVMContextCreate", () -> Handle);
        check(call!("LLVMCreateMemoryBufferWithContentsOfFile",
            (source.as_ptr() => Text, &mut buffer => *mut Handle, error => *mut Text) -> c_int))?;
        check(call!("LLVMParseIRInContext",
            (context => Handle, buffer => Handle, &mut module => *mut Handle, error => *mut Text) -> c_int))?;
        call!("LLVMStripModuleDebugInfo", (module => Handle) -> c_int);
        let triple = call!("LLVMGetTarget", (module => Handle) -> Text);
        check(call!("LLVMGetTargetFromTriple",
            (triple => Text, &mut target => *mut Handle, error => *mut Text) -> c_int))?;
        // Each function names its own processor and features.
        let (any, unoptimised, position_independent, object_file) = (c"".as_ptr(), 0, 2, 1);
        let machine = call!("LLVMCreateTargetMachine",
            (target => Handle, triple => Text, any => Text, any => Text,
             unoptimised => c_int, position_independent => c_int, 0 => c_int) -> Handle);
        check(machine.is_null().into())?;
        let options = call!("LLVMCreatePassBuilderOptions", () -> Handle);
        let failure = call!("LLVMRunPasses",
            (module => Handle, PASSES.as_ptr() => Text, machine => Handle, options => Handle) -> Handle);
        check((!failure.is_null()).into())?;
        check(call!("LLVMTargetMachineEmitToFile",
            (machine => Handle, module => Handle, object.as_ptr() => Text, object_file => c_int, error => *mut Text) -> c_int))?;
    }
    Ok(())
}
