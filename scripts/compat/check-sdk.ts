import sdk from 'ai/package.json' with { type: 'json' };

// Fails the run if `ai` resolves to the checkout's copy instead of the release in SDK_VERSION.
if (sdk.version !== process.env.SDK_VERSION) {
  throw new Error(`The tests resolve ai@${sdk.version}, not ai@${process.env.SDK_VERSION}.`);
}
