// Answer from the config, so that promptfoo calls no model.
module.exports = class {
  constructor({ config, label }) {
    Object.assign(this, { config, label });
  }
  id() {
    return `mock:${this.label}`;
  }
  async callApi(prompt, { vars }) {
    const output = this.config.answers[vars.number - 2];
    if (output === null) return { error: "The mock provider failed." };
    const cached = vars.number === this.config.cachedNumber;
    return { output, cached, cost: cached ? 0 : this.config.cost };
  }
};
