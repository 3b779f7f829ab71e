/** What a terminal would act on, or what would make text read as other than it is. */
export const UNPRINTABLE = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;

const asEscape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** Also keeps JSON valid, since these characters can only be inside its strings. */
export const printable = (text: string): string => text.replace(UNPRINTABLE, asEscape);

/** For CSV, whose line feeds are its own or lie safely inside quotes. */
export const printableLines = (text: string): string => text.split('\n').map(printable).join('\n');
