//! The `turnbox` command.

fn main() -> std::process::ExitCode {
    turnbox::cli::main()
}
