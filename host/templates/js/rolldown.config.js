// The host provides these modules, so they are left out of the bundle.
export default { external: [/^turnbox:/] };
