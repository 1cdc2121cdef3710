// One call of the generated `network`, as a function from one state to the next.

function createNetworkState() {
  return { variables: new Float64Array(network.state.length), values: null };
}

/**
 * Return the state after one call with `inputs`, and leave `state` unchanged. It has the nodes'
 * `values` in the last step, and the `previousValues` that delayed connections read in that step.
 */
function callNetwork(state, inputs) {
  const stepCount = NETWORK_STEP_COUNT + (state.values ? 0 : NETWORK_WARMUP_COUNT);
  let { values } = state;
  let previousValues = null;
  network.state.set(state.variables);
  for (let step = 0; step < stepCount; step++) [previousValues, values] = [values, network.call(inputs)];
  return { variables: network.state.slice(), values, previousValues };
}
