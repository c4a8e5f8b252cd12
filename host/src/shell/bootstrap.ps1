# Runs the command in ARG_COMMAND, in PowerShell 5.1 or 7. This file is one argument, so it has no double quotation mark.
$ProgressPreference = 'SilentlyContinue'

# Otherwise text passes in the system's old code page, and 5.1 writes `>` as UTF-16.
$OutputEncoding = [Text.UTF8Encoding]::new($false)
if ([Console]::IsOutputRedirected) { [Console]::InputEncoding = [Console]::OutputEncoding = $OutputEncoding }
foreach ($turnboxCmdlet in 'Add-Content', 'Export-Csv', 'Get-Content', 'Import-Csv', 'Out-File', 'Select-String', 'Set-Content') {
    $PSDefaultParameterValues[$turnboxCmdlet + ':Encoding'] = 'utf8'
}

# The status is that of the last statement, and a program's own. 5.1 takes any line of a program's errors
# after `2>&1` for a failure. `exit` would cut off a table that is still being laid out.
$turnboxEnding = {
    if (-not $?) {
        $turnboxOnlyPrinted = $Error.Count -and $Error[0].FullyQualifiedErrorId -like 'NativeCommandError*'
        $Host.SetShouldExit($(if ($LASTEXITCODE -or $turnboxOnlyPrinted) { $LASTEXITCODE } else { 1 }))
    }
}
$turnboxCommand = $env:ARG_COMMAND
$env:ARG_COMMAND = $null
try {
    $null = [scriptblock]::Create($turnboxCommand)
} catch {
    [Console]::Error.WriteLine($_.Exception.GetBaseException().Message)
    exit 1
}
. ([scriptblock]::Create($turnboxCommand + [char]10 + [char]10 + $turnboxEnding))
