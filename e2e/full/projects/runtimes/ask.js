/** The answer to one of the tests' questions, or its error as plain data. */
export function ask(client, { dataset, method, args }) {
  const target = dataset ? client.dataset(dataset) : client;
  return target[method](...args).catch(({ code, message }) => ({ code, message }));
}

export async function askEach(client, questions) {
  const answers = [];
  for (const question of questions) answers.push(await ask(client, question));
  return answers;
}
