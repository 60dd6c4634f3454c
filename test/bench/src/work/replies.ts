/** What a model streams: answers of a support chat, each with one address in it. */

const OPENINGS = [
  'Thanks for getting in touch, and I am sorry that your parcel has not arrived yet.',
  'I have looked at your account, and the payment went through on the first attempt.',
  'Sure! Here is what I found about the parcel that you asked about this morning.',
  'Your order of 3 items left our warehouse on Monday and should reach you this week.',
  'Unfortunately, that model is no longer in stock, but there is a similar one.',
  'To reset your password, open the settings page and choose the second option.',
  "It looks like the courier couldn't find the entrance to your building yesterday.",
  'Good question. The warranty covers parts and labour for two years from delivery.',
];

export const ADDRESS = 'help.desk@example.com';

const BODY = ` If nothing has changed by Friday, write to ${ADDRESS} and mention this chat.
We will then send a new parcel at no cost, or refund the whole amount if you prefer that. You don't need to return anything, and there is no form to fill in.`;

/** Split about as a model's tokeniser does: a space and up to six letters, or one mark. */
export function replyTokens(number: number, count: number): string[] {
  const text = OPENINGS[number % OPENINGS.length] + BODY.repeat(count / 10);
  const tokens = text.match(/\s?(?:\w{1,6}|[^\w\s])/g) ?? [];
  // It ends between two words, so that no address is cut short.
  return tokens.slice(
    0,
    tokens.findIndex((token, index) => index >= count && token.startsWith(' ')),
  );
}
