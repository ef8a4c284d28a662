/** What an element can be given. Whatever is falsy is left out. */
export type Content = Node | string | false | null | undefined | Content[];

export interface View {
  title: string;
  content: Content;
  /** Shows other parameters in place, so that the view's controls keep the focus. */
  update?: (parameters: URLSearchParams) => void;
}
