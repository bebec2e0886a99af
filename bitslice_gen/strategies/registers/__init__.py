"""The strategies `bitslice` and `table`: the state stays in registers, in a layout for each round.

One bitsliced round of PRINCE arrives as the layers S-box, MixColumns, ShiftRows, add a key and a constant:

    placement, layout_search   give it a layout: 8 words, two for each bit of the S-boxes
    rounds                     makes a step of each layer, or one of MixColumns and ShiftRows together
    schedule, variants         settle where its round key comes from, and whether the constant folds into it
    shaping, estimates         roll it into a loop with its neighbours, and make subroutines where they pay
    write_program, write_steps spell the steps as operations on words

`strategy` is the way in.
"""
